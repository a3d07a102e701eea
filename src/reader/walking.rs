//! The thread that walks the fabric, for as long as a demand asks for it.

use std::io;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::context::Context;
use crate::fabric::walk::{self, Client};
use crate::host::umad;
use crate::model::walk::{Attention, Walk, WalkNews};
use crate::probe::update::News;

/// A walk that is running. Its thread ends within a second after this is dropped.
pub struct Walking {
    walk: Walk,
    attention: Arc<Mutex<Attention>>,
}

struct Reader {
    context: Arc<Context>,
    attention: Weak<Mutex<Attention>>,
}

impl Client for Reader {
    fn tell(&mut self, mut news: WalkNews) {
        if self.attention.strong_count() > 0 {
            news.nodes.iter_mut().for_each(|node| self.context.root.node_names.rename(node));
            self.context.tell(News::Walked(Box::new(news)));
            self.context.outbox.flush();
        }
    }

    fn attention(&mut self) -> Option<Attention> {
        Some(*self.attention.upgrade()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Walking {
    /// Returns the walk that is `wanted`. If that one is running, it goes on.
    pub fn follow(running: Option<Self>, wanted: &Walk, context: &Arc<Context>) -> Self {
        let same = running.filter(|running| running.walk.is_same(wanted));
        let walking = same.unwrap_or_else(|| Self::start(Arc::clone(context), wanted.clone()));
        *walking.attention.lock().unwrap_or_else(PoisonError::into_inner) = wanted.attention;
        walking
    }

    fn start(context: Arc<Context>, walk: Walk) -> Self {
        let walking = Self { attention: Arc::new(Mutex::new(walk.attention)), walk: walk.clone() };
        let mut reader = Reader { context, attention: Arc::downgrade(&walking.attention) };
        std::thread::spawn(move || {
            let wire = umad::open(&reader.context.root, &walk.device, walk.port);
            walk::run(&walk, wire.map_err(|why| io::Error::other(why.to_string())), &mut reader);
        });
        walking
    }
}
