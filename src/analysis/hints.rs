//! How each command words a gap that more time or a flag would close. Their flags differ.

#[derive(Clone, Copy)]
pub struct Hints {
    /// `None` where the command has `--for`.
    pub lack_of_time: Option<&'static str>,
    pub unread_signal: &'static str,
}

impl Hints {
    /// For a command that has the flags of `check`.
    pub const FLAGS: Self = Self { lack_of_time: None, unread_signal: "pass --link" };
    pub const ONE_LOOK: Self = Self::without_for("this is one look; run `hcatop check --for 10s`");
    pub const WATCHING: Self = Self::without_for("not watched for long enough yet");
    pub const REPLAY: Self = Self {
        lack_of_time: Some("the recording is too short"),
        unread_signal: "it was recorded without --link",
    };

    pub const fn without_for(lack_of_time: &'static str) -> Self {
        Self { lack_of_time: Some(lack_of_time), ..Self::FLAGS }
    }

    /// `with_flags` is what a command that has `--for` says.
    pub fn needs_time(self, with_flags: impl ToString) -> String {
        self.lack_of_time.map_or_else(|| with_flags.to_string(), str::to_owned)
    }
}
