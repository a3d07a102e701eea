//! Lays out the top page of `--help`, with the commands grouped by job.

use std::fmt::Write;

use clap::Command;

/// Each job, with its commands. A test checks that none is left out.
const JOBS: [(&str, &[&str]); 6] = [
    ("Watch a node", &["check", "watch", "history", "stat", "procs", "topo"]),
    ("Cable a rack", &["neighbors", "link", "wait"]),
    ("Look up a card and its firmware", &["list", "firmware", "show", "get", "identify"]),
    ("Look at a cluster", &["fleet", "fabric", "path", "compare"]),
    ("Keep evidence", &["report", "capture", "record", "replay"]),
    ("Serve other programs", &["metrics", "compat"]),
];

/// Replaces clap's own list of the commands. Man pages and completions need that list, and so must
/// not be made from the result.
pub fn group_by_job(top: Command) -> Command {
    let styles = top.get_styles().clone();
    let (heading, name_style) = (styles.get_header(), styles.get_literal());
    let mut groups = String::new();
    for (job, names) in JOBS {
        let _ = writeln!(groups, "{heading}{job}:{heading:#}");
        for command in names.iter().filter_map(|name| top.find_subcommand(name)) {
            let (name, about) =
                (command.get_name(), command.get_about().cloned().unwrap_or_default());
            let _ = writeln!(groups, "  {name_style}{name:9}{name_style:#}  {about}");
        }
        groups.push('\n');
    }
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{groups}{{all-args}}{{after-help}}"
    );
    top.mut_subcommands(|command| command.hide(true)).help_template(template)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use crate::cli::args::Args;

    #[test]
    fn every_command_is_in_one_job_and_fits_in_80_columns() {
        let top = Args::definition();
        let shown = top.get_subcommands().filter(|command| !command.is_hide_set()).collect_vec();
        let listed = super::JOBS.iter().flat_map(|(_, names)| *names).copied().sorted();
        assert_eq!(
            listed.collect_vec(),
            shown.iter().map(|command| command.get_name()).sorted().collect_vec()
        );
        for command in shown {
            assert!(command.get_about().unwrap().to_string().len() <= 67, "{}", command.get_name());
        }
    }
}
