//! Replays the possible fixes of one application, and chooses among them.
//!
//! Fixes interact. If a clock and a changing tool list each break the cache, fixing either one
//! saves nothing until the other is fixed too. So each fix is chosen with all the others applied,
//! and is then replayed alone as well.

use std::cell::RefCell;

use super::fix::{Fix, TestedFix};
use super::misses::FindingMisses;
use super::setups::SetupOptions;
use crate::analysis::replay::{
    Break, Breakpoints, CacheSetup, Caching, Expiry, Repair, Repairs, Replay, ReplayTotals,
    Transformation, Workload,
};
use crate::check::remedy::Remedy;
use crate::model::Usd;

/// Dropping history in batches is harder to implement than keeping all of it. So it is advised only
/// if keeping the history saves nothing, and dropping it in batches saves this share of the cost.
const LEAST_SAVING_FROM_BATCHES: f64 = 0.1;
const PLACEMENT: &[Remedy] = &[Remedy::PlaceBreakpoints, Remedy::RestoreBreakpoints];

/// The fixes that were tested, and the combination that was chosen.
pub struct TestedFixes {
    pub fixes: Vec<TestedFix>,
    pub saving: Usd,
    pub saving_from_findings: Usd,
    /// The chosen repair for each of the application's findings.
    pub repairs: Vec<Option<Repair>>,
    pub setup: CacheSetup,
}

/// A repair for each finding, and a cache setup.
type Combination = (Vec<Option<Repair>>, CacheSetup);

pub struct FixSearch<'a> {
    workload: &'a Workload<'a>,
    /// Each finding of the application, with its index among all findings.
    findings: &'a [(usize, &'a FindingMisses)],
    breaks: &'a [Break],
    /// `batches[i]` lists the batches of conversations in which finding `i` breaks the cache. Only
    /// those need a replay to test its fix.
    batches: Vec<Vec<usize>>,
    unfixed: Replay<'a>,
    /// The search comes back to several of the combinations that it has tried.
    replayed: RefCell<Vec<(Combination, ReplayTotals)>>,
    /// The fixes that are chosen so far.
    repairs: Vec<Option<Repair>>,
    setup: CacheSetup,
}

impl<'a> FixSearch<'a> {
    pub fn new(
        workload: &'a Workload<'a>,
        findings: &'a [(usize, &'a FindingMisses)],
        breaks: &'a [Break],
    ) -> Self {
        let mut batches = vec![Vec::new(); findings.len()];
        for cause in breaks {
            let (own, batch) =
                (&mut batches[cause.finding as usize], workload.batch_at(cause.position));
            if own.last() != Some(&batch) {
                own.push(batch);
            }
        }
        let usual =
            |(_, finding): &(usize, &FindingMisses)| finding.remedy?.repairs().first().copied();
        Self {
            workload,
            findings,
            breaks,
            batches,
            unfixed: workload.replay(Transformation::default()),
            replayed: RefCell::default(),
            repairs: findings.iter().map(usual).collect(),
            setup: CacheSetup::default(),
        }
    }

    pub fn run(mut self, options: &SetupOptions) -> TestedFixes {
        self.choose_setup(options);
        let usual_repairs = self.repairs.clone();
        self.choose_history_repair();
        let mut fixes: Vec<_> =
            (0..self.findings.len()).filter_map(|it| self.choose_repair(it)).collect();
        if self.repairs != usual_repairs {
            self.choose_setup(options);
        }
        let all_fixed = self.cost_of_all(&self.repairs, self.setup).usd;
        let setup_fixes = self.setup_fixes(options, all_fixed);

        // `check` counts only the changes of setup that one of its findings asks for.
        let is_asked_for = |fix: &TestedFix| fix.is_advised && !fix.findings.is_empty();
        let needs_all = setup_fixes.iter().any(|fix| is_asked_for(fix) && fix.needs_other_fixes);
        let mut asked = if needs_all { self.setup } else { CacheSetup::default() };
        for fix in setup_fixes.iter().filter(|fix| is_asked_for(fix)) {
            asked = fix.change.applied_to(asked);
        }
        let findings_fixed = if asked == self.setup {
            all_fixed
        } else {
            self.cost_of_all(&self.repairs, asked).usd
        };
        let saving = self.unfixed.total.usd - all_fixed;
        let saving_from_findings = self.unfixed.total.usd - findings_fixed;
        fixes.extend(setup_fixes);
        // The other fixes may raise the bill until this one is made, which inflates what this one
        // seems to save. So no fix may claim more than the total saving.
        for fix in fixes.iter_mut().filter(|fix| fix.needs_other_fixes) {
            fix.saving = fix.saving.min(saving);
        }
        TestedFixes {
            fixes,
            saving,
            saving_from_findings,
            repairs: self.repairs,
            setup: self.setup,
        }
    }

    fn transformation<'t>(
        &'t self,
        chosen: &'t [Option<Repair>],
        setup: CacheSetup,
    ) -> Transformation<'t> {
        let repairs = Repairs { breaks: self.breaks, chosen };
        Transformation { caching: Caching::SetUp(setup), repairs, undo_compactions: false }
    }

    fn cost_of_all(&self, chosen: &[Option<Repair>], setup: CacheSetup) -> ReplayTotals {
        self.cost_up_to(Usd(i128::MAX), chosen, setup).expect("no cost is above this limit")
    }

    /// May return `None` if the cost is above `limit`.
    fn cost_up_to(
        &self,
        limit: Usd,
        chosen: &[Option<Repair>],
        setup: CacheSetup,
    ) -> Option<ReplayTotals> {
        if setup == CacheSetup::default() && chosen.iter().all(Option::is_none) {
            return Some(self.unfixed.total);
        }
        let (mut replayed, combination) = (self.replayed.borrow_mut(), (chosen.to_vec(), setup));
        if let Some((_, total)) = replayed.iter().find(|(known, _)| *known == combination) {
            return Some(*total);
        }
        let total = self.workload.replay_up_to(limit, &self.transformation(chosen, setup))?;
        replayed.push((combination, total));
        Some(total)
    }

    /// The indices, among all findings, of this application's findings with one of these remedies.
    fn findings_with(&self, remedies: &[Remedy]) -> Vec<usize> {
        let found = self
            .findings
            .iter()
            .filter(|(_, finding)| finding.remedy.is_some_and(|it| remedies.contains(&it)));
        found.filter(|(_, finding)| self.can_fix(finding)).map(|&(index, _)| index).collect()
    }

    /// Returns false for an expiry finding if most of its pauses are longer than the model's
    /// longest cache lifetime.
    fn can_fix(&self, finding: &FindingMisses) -> bool {
        finding.remedy != Some(Remedy::OutlastPauses)
            || finding.mostly(|call| {
                let cost = &self.workload.costs[call];
                let longest = cost.model.spec.cache.long_lifetime;
                longest.is_some_and(|seconds| u32::from(cost.reuse.idle) <= seconds)
            })
    }

    /// Picks the cheapest breakpoints and lifetime. Each change must save a noticeable share of the
    /// bill, unless it is the usual fix for a finding.
    fn choose_setup(&mut self, options: &SetupOptions) {
        if options.is_empty() {
            return;
        }
        fn with_hurdles<T: Copy + Default>(options: &[T], has_finding: bool) -> Vec<(T, f64)> {
            let hurdle =
                |place| if place == 0 && has_finding { 0.0 } else { ReplayTotals::NEGLIGIBLE };
            let changes = options.iter().enumerate().map(|(place, &it)| (it, hurdle(place)));
            [(T::default(), 0.0)].into_iter().chain(changes).collect()
        }
        let has = |remedy: &[Remedy]| !self.findings_with(remedy).is_empty();
        let placements = with_hurdles(&options.breakpoints, has(PLACEMENT));
        let expiries = with_hurdles(&options.expiries, has(&[Remedy::OutlastPauses]));
        let mut best = (CacheSetup::default(), f64::INFINITY);
        for &(breakpoints, first_hurdle) in &placements {
            for &(expiry, second_hurdle) in &expiries {
                let setup = CacheSetup { breakpoints, expiry };
                let limit = Usd::from_dollars(best.1);
                let Some(cost) = self.cost_up_to(limit, &self.repairs, setup) else { continue };
                if breakpoints != Breakpoints::AsLogged && !cost.moves_breakpoints {
                    // The application places its breakpoints in this way already.
                    break;
                }
                let score = cost.usd.dollars() * (1.0 + first_hurdle + second_hurdle);
                if score < best.1 {
                    best = (setup, score);
                }
            }
        }
        self.setup = best.0;
    }

    /// Chooses one common repair for all the findings about the history. They often break the same
    /// calls. Tested one by one, each repair would seem to save money only because another had
    /// already paid for keeping the messages.
    fn choose_history_repair(&mut self) {
        let is_kept = |repair: &Option<Repair>| *repair == Some(Repair::KeepHistory);
        if self.repairs.iter().filter(|it| is_kept(it)).count() < 2 {
            return;
        }
        let [kept, batched, left] = [Some(Repair::KeepHistory), Some(Repair::DropInBatches), None]
            .map(|repair| {
                let chosen = self.repairs.iter().map(|it| if is_kept(it) { repair } else { *it });
                let chosen = Vec::from_iter(chosen);
                (self.cost_of_all(&chosen, self.setup).usd.dollars(), chosen)
            });
        if kept.0 >= left.0 {
            let batches_pay = batched.0 < left.0 * (1.0 - LEAST_SAVING_FROM_BATCHES);
            self.repairs = if batches_pay { batched.1 } else { left.1 };
        }
    }

    /// Picks the best repair for one finding, and keeps it if it saves anything.
    fn choose_repair(&mut self, finding: usize) -> Option<TestedFix> {
        let (index, misses) = self.findings[finding];
        let batches = &self.batches[finding];
        let cost_with = |others: &[Option<Repair>], setup, repair| {
            let mut chosen = others.to_vec();
            chosen[finding] = repair;
            self.workload.replay_part(batches, &self.transformation(&chosen, setup))
        };
        let alternatives = misses.remedy?.repairs();
        if batches.is_empty() || alternatives.is_empty() {
            self.repairs[finding] = None;
            return None;
        }
        let without = cost_with(&self.repairs, self.setup, None);
        let saving = |repair| {
            let with = cost_with(&self.repairs, self.setup, Some(repair));
            let overflows = with.overflows_at.is_some() && without.overflows_at.is_none();
            (
                repair,
                if overflows {
                    Usd::ZERO.min(without.usd - with.usd)
                } else {
                    without.usd - with.usd
                },
            )
        };
        let has_breakpoints = self.workload.costs[misses.example].writes_entries();
        let is_possible =
            |&repair: &Repair| has_breakpoints || repair != Repair::BreakpointBeforeChange;
        let mut tried: Vec<_> =
            alternatives.iter().copied().filter(is_possible).map(saving).collect();
        if self.repairs[finding] == Some(Repair::DropInBatches) {
            tried[0] = saving(Repair::DropInBatches);
        } else if misses.remedy == Some(Remedy::KeepHistory) && tried[0].1 <= Usd::ZERO {
            let (repair, usd) = saving(Repair::DropInBatches);
            if usd.dollars() > LEAST_SAVING_FROM_BATCHES * without.usd.dollars() {
                tried.push((repair, usd));
            }
        }
        // The sort is stable. If no repair saves money, the usual one stays first and its extra
        // cost is reported.
        tried.sort_by_key(|&(_, usd)| std::cmp::Reverse(usd.max(Usd::ZERO)));
        let (repair, with_others) = tried[0];
        let nothing_else = vec![None; self.repairs.len()];
        let alone = cost_with(&nothing_else, CacheSetup::default(), Some(repair));
        let alone = self.unfixed.part(batches).usd - alone.usd;

        let fix = TestedFix {
            runner_up: tried.get(1).copied().filter(|&(_, usd)| usd > Usd::ZERO),
            is_hidden: with_others <= Usd::ZERO && self.follows_lasting_break(finding),
            ..TestedFix::new(Fix::Repair(repair), vec![index], alone, with_others)
        };
        self.repairs[finding] = (with_others > Usd::ZERO).then_some(repair);
        Some(fix)
    }

    /// Whether a finding's break comes after one that no replay can repair, such as a change of
    /// model. The replay then cannot show what the finding costs.
    fn follows_lasting_break(&self, finding: usize) -> bool {
        self.breaks.chunk_by(|a, b| a.position == b.position).any(|causes| {
            let lasting =
                causes.iter().filter(|it| self.findings[it.finding as usize].1.remedy.is_none());
            let first_lasting = lasting.map(|it| it.intact).min().unwrap_or(u32::MAX);
            causes.iter().any(|it| it.finding as usize == finding && first_lasting <= it.intact)
        })
    }

    /// The tested fixes for the chosen breakpoints and the chosen lifetime. If a finding asks for a
    /// change but none saves money, the usual change is returned with its extra cost, and is not
    /// advised.
    fn setup_fixes(&self, options: &SetupOptions, all_fixed: Usd) -> Vec<TestedFix> {
        let CacheSetup { breakpoints, expiry } = self.setup;
        let nothing_else = vec![None; self.repairs.len()];
        let test = |chosen: Fix, logged: Fix, usual: Option<Fix>, remedy: &[Remedy]| {
            let findings = self.findings_with(remedy);
            let cost_with =
                |fix: Fix| self.cost_of_all(&self.repairs, fix.applied_to(self.setup)).usd;
            let (change, with_others) = if chosen != logged {
                (chosen, cost_with(logged) - all_fixed)
            } else if findings.is_empty() {
                return None;
            } else {
                (usual?, all_fixed - cost_with(usual?))
            };
            let alone = self.cost_of_all(&nothing_else, change.applied_to(CacheSetup::default()));
            let fix =
                TestedFix::new(change, findings, self.unfixed.total.usd - alone.usd, with_others);
            let saving = if chosen == logged { fix.saving.min(with_others) } else { fix.saving };
            Some(TestedFix { is_advised: chosen != logged, saving, ..fix })
        };
        let placement = test(
            Fix::Breakpoints(breakpoints),
            Fix::Breakpoints(Breakpoints::AsLogged),
            options.breakpoints.first().copied().map(Fix::Breakpoints),
            PLACEMENT,
        );
        let lifetime = test(
            Fix::Lifetime(expiry),
            Fix::Lifetime(Expiry::AsLogged),
            options.expiries.contains(&Expiry::Long).then_some(Fix::Lifetime(Expiry::Long)),
            // A shorter lifetime may lower the bill, but it is no fix for an expiry.
            if expiry == Expiry::Short { &[] } else { &[Remedy::OutlastPauses] },
        );
        placement.into_iter().chain(lifetime).collect()
    }
}
