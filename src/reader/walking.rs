//! The thread that walks the fabric, for as long as a demand asks for it.

use std::io;
use std::sync::Arc;

use super::context::Context;
use crate::fabric::walk;
use crate::host::umad;
use crate::model::walk::Walk;
use crate::probe::update::News;

/// A walk that is running. Its thread ends within a second after this is dropped.
pub struct Walking(Arc<Walk>);

impl Walking {
    pub fn start(context: Arc<Context>, walk: Walk) -> Self {
        let walking = Self(Arc::new(walk.clone()));
        let wanted = Arc::downgrade(&walking.0);
        std::thread::spawn(move || {
            let wire = umad::open(&context.root, &walk.device, walk.port);
            walk::run(
                &walk,
                wire.map_err(|why| io::Error::other(why.to_string())),
                &mut |mut news| {
                    let is_wanted = wanted.strong_count() > 0;
                    if is_wanted {
                        news.nodes.iter_mut().for_each(|node| context.root.node_names.rename(node));
                        context.tell(News::Walked(Box::new(news)));
                        context.outbox.flush();
                    }
                    is_wanted
                },
            );
        });
        walking
    }

    pub fn walk(&self) -> &Walk {
        &self.0
    }
}
