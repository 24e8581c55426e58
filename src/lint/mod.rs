//! Finds what would break the cache in prompts, source code and memory folders, without a log.
//!
//! A run has three steps:
//!
//! 1. [`project`] lists the given files, and the other files that they may refer to.
//! 2. Each given file is sorted by what it holds, in parallel. Memory folders, instruction files
//!    and saved requests are checked at this point.
//! 3. [`template`] and [`code`] follow changing values into prompts. They describe both with the
//!    types in [`prompt`], so a value can pass from code into a template file and back.

mod code;
mod locate;
mod memory;
mod project;
mod prompt;
mod request;
mod rules;
mod settings;
mod template;
mod text;
mod violation;
mod words;

use std::cmp::Reverse;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use project::FileProblem;
pub use rules::RULES;
pub use settings::LintSettings;

use crate::catalog::Catalog;
use crate::model::humanize::plural;
use crate::model::{Finding, FindingList, LintSummary, Summary};
use code::Prefilter;
use memory::AlwaysLoaded;
use project::{Inclusion, MEMORY_INDEX, NoText, Project, SourceId};
use prompt::{Sinks, mentions_models, names_system_prompt};
use request::SavedRequest;
use settings::PromptGlobs;
use template::Templates;
use violation::Violation;

const BLIND_SPOTS: &str = "Lint cannot see what happens only at run time, such as tools that \
    change or cache entries that expire. To find those, record a log and run `ctxlint check`.";

#[derive(Debug, thiserror::Error)]
#[error("bad glob for prompts: {0}")]
pub struct LintError(#[from] globset::Error);

pub struct Linted {
    pub report: FindingList,
    /// The files that hold a prompt, a request body, instructions or a memory index.
    pub prompt_files: Vec<PathBuf>,
    pub problems: Vec<FileProblem>,
}

/// Checks the named files, and the files in the named folders that no ignore file excludes.
pub fn run(
    paths: &[PathBuf],
    settings: &LintSettings,
    catalog: &Catalog,
) -> Result<Linted, LintError> {
    run_with(paths, settings, catalog, Prefilter::On)
}

/// Points each of a log's findings at the line of code in `source` that wrote its change.
pub fn locate_sources(
    source: &Path,
    findings: &mut [Finding],
    settings: &LintSettings,
    catalog: &Catalog,
) -> io::Result<()> {
    let lint = |paths: &[PathBuf]| {
        run(paths, settings, catalog).map(|linted| linted.report.findings).unwrap_or_default()
    };
    locate::locate(source, findings, lint)
}

fn run_with(
    paths: &[PathBuf],
    settings: &LintSettings,
    catalog: &Catalog,
    prefilter: Prefilter,
) -> Result<Linted, LintError> {
    let (project, problems) = Project::discover(paths, &PromptGlobs::new(settings)?);
    let given: Vec<_> = project.ids().filter(|&id| project[id].is_given()).collect();
    let tallies = given.par_iter().map(|&id| LintResults::of_file(&project, id, settings, catalog));
    let mut tally = tallies.reduce(LintResults::default, LintResults::add);
    tally.follow_values(&project, prefilter);
    tally.problems.splice(..0, problems);
    Ok(tally.finish(&project, settings, catalog))
}

/// What has been learnt about one file, or about many.
#[derive(Default)]
struct LintResults {
    checked_files: u64,
    skipped_tests: u64,
    skipped_minified: u64,
    /// Files that name a system prompt, in a language that `lint` cannot follow.
    skipped_languages: u64,
    code_files: Vec<SourceId>,
    template_files: Vec<SourceId>,
    prompt_files: Vec<SourceId>,
    always_loaded: Vec<AlwaysLoaded>,
    violations: Vec<Violation>,
    caveats: Vec<String>,
    problems: Vec<FileProblem>,
}

impl LintResults {
    fn of_file(
        project: &Project,
        id: SourceId,
        settings: &LintSettings,
        catalog: &Catalog,
    ) -> Self {
        let (file, mut tally) = (&project[id], Self::default());
        let info = file.info();
        let is_checked = file.inclusion == Inclusion::Named
            || file.is_declared_prompt
            || info.is_code()
            || template::is_template_extension(&info.extension);
        if !is_checked && !info.is_unsupported_code() {
            return tally;
        }
        if info.is_test() && !file.is_declared_prompt && file.path.exists() {
            return Self { skipped_tests: 1, ..tally };
        }
        let text = match if info.is_code() { file.load().map(Into::into) } else { file.peek() } {
            Ok(text) => text,
            Err(cause) => return Self::of_unread_file(project, id, cause),
        };
        if info.is_unsupported_code() && names_system_prompt(&text) && mentions_models(&text) {
            tally.skipped_languages = 1;
        }
        if !is_checked {
            return tally;
        }
        tally.checked_files = 1;
        if info.is_code() {
            if code::is_minified(&text) && !file.is_declared_prompt {
                tally.skipped_minified = 1;
            } else {
                tally.code_files.push(id);
            }
        } else if file.path.ends_with(MEMORY_INDEX) {
            tally.add_always_loaded(id, memory::check_folder(project, id, settings));
        } else if info.is_instruction_file() && !file.is_declared_prompt {
            tally.add_always_loaded(id, memory::check_instruction_file(id, &text));
        } else {
            tally.add_text_file(project, id, &text, catalog);
        }
        tally
    }

    fn of_unread_file(project: &Project, id: SourceId, cause: NoText) -> Self {
        let (file, mut tally) = (&project[id], Self::default());
        let problem = |cause| FileProblem { file: file.name.clone(), line: None, cause };
        match cause {
            NoText::Binary => {}
            NoText::Unreadable(cause) => tally.problems.push(problem(cause)),
            NoText::TooLarge(limit) => {
                let cause = format!("not checked, because it is larger than {} MiB", limit >> 20);
                // A large file in a folder is probably data, and gets only a caveat. A file that
                // the user named was meant to be checked, so it is a problem.
                if file.inclusion == Inclusion::Named {
                    tally.problems.push(problem(cause));
                } else {
                    tally.caveats.push(format!("{} was {cause}.", file.name));
                }
            }
        }
        tally
    }

    fn add_always_loaded(&mut self, id: SourceId, checked: (AlwaysLoaded, Vec<Violation>)) {
        self.prompt_files.push(id);
        self.always_loaded.push(checked.0);
        self.violations.extend(checked.1);
    }

    fn add_text_file(&mut self, project: &Project, id: SourceId, text: &str, catalog: &Catalog) {
        let file = &project[id];
        let template = template::read_prompt(id, file, text);
        if !template.sections.is_empty() {
            self.template_files.push(id);
            self.prompt_files.push(id);
        }
        if let Some(line) = template.syntax_error {
            self.caveats.push(format!(
                "{}:{line} has a syntax error, so any prompts after it were not checked.",
                file.name
            ));
        }
        if file.info().extension == "json"
            && let Some(request) = SavedRequest::parse(text)
        {
            self.prompt_files.push(id);
            if file.path.is_file() {
                self.violations.extend(request.check(id, file, catalog));
            } else {
                let cause = "was not checked as a request, because a pipe cannot be read twice";
                self.caveats.push(format!("{} {cause}.", file.name));
            }
        }
    }

    fn add(mut self, other: Self) -> Self {
        self.checked_files += other.checked_files;
        self.skipped_tests += other.skipped_tests;
        self.skipped_minified += other.skipped_minified;
        self.skipped_languages += other.skipped_languages;
        self.code_files.extend(other.code_files);
        self.template_files.extend(other.template_files);
        self.prompt_files.extend(other.prompt_files);
        self.always_loaded.extend(other.always_loaded);
        self.violations.extend(other.violations);
        self.caveats.extend(other.caveats);
        self.problems.extend(other.problems);
        self
    }

    /// Follows changing values through the templates and the source code, into prompts.
    fn follow_values(&mut self, project: &Project, prefilter: Prefilter) {
        let (mut templates, mut sinks) = (Templates::new(project), Sinks::default());
        for &id in &self.template_files {
            templates.load(id, &mut sinks);
        }
        let code = code::CodeBase::new(project);
        let mut followed =
            code::follow(&code, &self.code_files, &mut templates, &mut sinks, prefilter);
        followed.violations.extend(sinks.violations(project));
        for mut violation in followed.violations {
            let spot = violation.span;
            let keys = templates.keys_at(spot).iter().map(String::as_str);
            violation.qualify(keys.chain(code.names_around(spot)));
            self.violations.push(violation);
        }
        self.problems.extend(followed.problems);
        self.prompt_files.extend(sinks.prompt_files.iter().filter(|&&id| project[id].is_given()));
    }

    fn finish(mut self, project: &Project, settings: &LintSettings, catalog: &Catalog) -> Linted {
        let mut findings = violation::into_findings(project, self.violations);
        findings.sort_by_key(|finding| Reverse((finding.severity, finding.lost_tokens)));

        let mut caveats = AlwaysLoaded::describe(self.always_loaded, project, catalog);
        caveats.append(&mut self.caveats);
        // Warn if the globs match no file. Skip that if files were given by name, because a
        // pre-commit hook passes only the changed files.
        let is_expected =
            |id| project[id].inclusion == Inclusion::Named || project[id].is_declared_prompt;
        if !settings.prompts.is_empty() && !project.ids().any(is_expected) {
            caveats
                .push(format!("None of the files matches `{}`.", settings.prompts.join("` or `")));
        }
        for (count, noun) in
            [(self.skipped_tests, "test file"), (self.skipped_minified, "minified file")]
        {
            caveats.extend((count > 0).then(|| format!("Skipped {}.", plural(count, noun))));
        }
        if self.skipped_languages > 0 {
            caveats.push(format!(
                "Did not follow the code of {} with a system prompt. Lint reads Python, JavaScript, \
                 TypeScript, Go, Rust, Java, Kotlin and C#.",
                plural(self.skipped_languages, "file")
            ));
        }
        if findings.is_empty() && self.checked_files > 0 {
            caveats.push(BLIND_SPOTS.to_owned());
        }

        self.prompt_files.sort_unstable();
        self.prompt_files.dedup();
        let summary = Summary::Lint(LintSummary {
            files: self.checked_files,
            bad_inputs: self.problems.len() as u64,
            prompt_files: self.prompt_files.len() as u64,
        });
        Linted {
            report: FindingList { summary, findings, caveats },
            prompt_files: self.prompt_files.iter().map(|&id| project[id].path.clone()).collect(),
            problems: self.problems,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Overrides;

    /// Set `CTXLINT_PREFILTER_FOLDER` to compare the two modes on another folder.
    #[test]
    fn the_prefilter_changes_no_result() {
        let cases = tempfile::tempdir().unwrap();
        let all = [
            include_str!("../../fixtures/lint/forms.cases"),
            include_str!("../../fixtures/lint/projects.cases"),
        ]
        .concat();
        for (number, case) in all.split("\n=== ").enumerate() {
            for file in case.split("\n--- ").skip(1) {
                let (name, text) = file.split_once('\n').unwrap();
                let path = cases.path().join(number.to_string()).join(name);
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
                std::fs::write(path, text).unwrap();
            }
        }
        let folders = match std::env::var_os("CTXLINT_PREFILTER_FOLDER") {
            Some(folder) => vec![folder.into()],
            None => vec![cases.path().to_owned(), "fixtures/lint".into()],
        };
        let [filtered, unfiltered] = [Prefilter::On, Prefilter::Off].map(|prefilter| {
            let catalog = Catalog::new(Overrides::default());
            let linted = run_with(&folders, &LintSettings::default(), &catalog, prefilter).unwrap();
            let findings = linted.report.findings.into_iter();
            findings
                .map(|f| format!("{} {} {} {}", f.place, f.severity, f.message, f.count))
                .collect::<Vec<_>>()
        });
        let missing: Vec<_> = unfiltered.iter().filter(|line| !filtered.contains(line)).collect();
        assert!(!filtered.is_empty() && filtered == unfiltered, "missing: {missing:#?}");
    }
}
