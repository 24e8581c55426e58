//! An abstract interpreter, which finds the changing values that reach a prompt.
//!
//! Every branch is taken and every loop runs once. A global variable or a field is evaluated when
//! it is first read, by running just the code that writes it. This file has only the mutually
//! recursive steps. The other files of this module say what each step does to a value.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::call::{CallArgument, CallSite, match_parameters, object_of};
use super::call_rules::CallRules;
use super::code_base::CodeBase;
use super::environment::Environment;
use super::formatting::{FormatStyle, Formatted, TextFormatter};
use super::frame::{FunctionSummary, StackFrame};
use super::ir::{
    CodeUnit, Expr, ExprKind, FunctionDef, MAX_DEPTH, NamedExpr, SELF, SPREAD, with_enough_stack,
};
use super::mutation::{self, Mutation};
use super::name_guesses::NameGuesses;
use super::prefilter::PromptReach;
use super::requests::{RequestFinder, RoleCall};
use super::resolver::{CalleeName, FunctionId, Resolver};
use super::summaries::{Summaries, SummaryKey};
use super::value::{AbstractValue, ClassName, TUPLE_FIELDS, merge_into};
use super::{library, template_files, windows};
use crate::lint::project::{FileProblem, SourceId, SourceSpan};
use crate::lint::prompt::{
    AbstractText, Excuse, NameClaim, PromptRole, Proof, Renewal, Sinks, Taint, Tone,
};
use crate::lint::template::{Templates, placeholders};
use crate::lint::text::unescape_line_breaks;
use crate::lint::violation::Violation;
use crate::lint::words::NameWords;

/// How deep expressions may nest, counted through calls. This bounds the stack.
const MAX_NESTING: usize = 3000;
/// The variable that Kotlin's `buildString { append(x) }` adds to.
const BUILDER: &str = "<builder>";

/// What running the code found, apart from the prompts that it passed to [`Sinks`].
#[derive(Default)]
pub struct CodeOutcome {
    pub violations: Vec<Violation>,
    pub problems: Vec<FileProblem>,
}

pub struct Interpreter<'c, 'p> {
    code: &'c CodeBase<'p>,
    reach: PromptReach<'c, 'p>,
    resolver: Resolver<'c, 'p>,
    templates: &'c mut Templates<'p>,
    sinks: &'c mut Sinks,
    env: Environment<'c, 'p>,
    rules: CallRules<'c, 'p>,
    guesses: NameGuesses<'c, 'p>,
    summaries: Summaries<'c>,
    statements_run: FxHashSet<(SourceId, usize)>,
    /// A cache of parsed string literals, because a function may be run many times.
    literals: FxHashMap<SourceSpan, AbstractText>,
    nesting: usize,
    too_deep_at: Option<SourceSpan>,
    problems: Vec<FileProblem>,
}

// Entry points.
impl<'c, 'p> Interpreter<'c, 'p> {
    pub fn new(
        code: &'c CodeBase<'p>,
        reach: PromptReach<'c, 'p>,
        templates: &'c mut Templates<'p>,
        sinks: &'c mut Sinks,
    ) -> Self {
        Self {
            code,
            reach,
            resolver: Resolver::new(code),
            templates,
            sinks,
            env: Environment::new(code),
            rules: CallRules::new(code),
            guesses: NameGuesses::new(code),
            summaries: Summaries::default(),
            statements_run: FxHashSet::default(),
            literals: FxHashMap::default(),
            nesting: 0,
            too_deep_at: None,
            problems: Vec::new(),
        }
    }

    /// Runs each statement and function of a file that can lead to a prompt.
    pub fn run_file(&mut self, file: SourceId) {
        let program = self.code.program(file);
        for (index, statement) in program.statements.iter().enumerate() {
            if self.reach.includes(file.span(statement.range.clone())) {
                self.run_statement(file, index);
            }
        }
        for (index, function) in program.functions.iter().enumerate() {
            if !function.is_nested && self.reach.includes_function(file, function) {
                self.summary(FunctionId { file, index });
            }
        }
        if let Some(offset) = program.too_deep_at {
            self.report_limit(file.span(offset..offset), "code nests", MAX_DEPTH);
        } else if let Some(span) = self.too_deep_at.take() {
            self.report_limit(span, "calls and their code nest", MAX_NESTING);
        }
    }

    fn report_limit(&mut self, span: SourceSpan, what: &str, limit: usize) {
        let location = self.code.project.location(span);
        let cause = format!("not checked in full, because {what} more than {limit} levels deep");
        self.problems.push(FileProblem { file: location.file, line: Some(location.line), cause });
    }

    pub fn finish(self) -> CodeOutcome {
        CodeOutcome { violations: self.rules.into_violations(), problems: self.problems }
    }

    fn requests(&mut self) -> RequestFinder<'_> {
        let file = self.env.file();
        RequestFinder {
            sinks: self.sinks,
            windows: &mut self.rules.windows,
            file: &self.code.project[file],
            mentions_models: self.code.mentions_models(file),
        }
    }

    fn formatter(&mut self) -> TextFormatter<'_> {
        TextFormatter { project: self.code.project, sinks: self.sinks }
    }
}

// Expressions.
impl<'c> Interpreter<'c, '_> {
    fn eval(&mut self, expr: &'c Expr) -> AbstractValue<'c> {
        self.run(expr, true)
    }

    /// Evaluates an expression. If `is_used` is false, calls into other files can often be skipped.
    fn run(&mut self, expr: &'c Expr, is_used: bool) -> AbstractValue<'c> {
        if self.nesting == MAX_NESTING {
            self.too_deep_at = self.too_deep_at.or(Some(self.env.span(expr)));
            return AbstractValue::default();
        }
        self.nesting += 1;
        let value = with_enough_stack(|| match &expr.kind {
            ExprKind::Call(callee, arguments) => self.call(expr, callee, arguments, is_used),
            ExprKind::Block(steps) => self.steps(steps, is_used),
            ExprKind::Branches(condition, branches) => self.branches(condition, branches, is_used),
            ExprKind::Loop { items, over, body } => {
                let (collection, site) = (self.eval(over), self.env.span(over));
                let start = self.env.enter_loop();
                items.iter().for_each(|item| self.env.declare(item, collection.item(), site));
                let each = self.run(body, is_used);
                self.env.leave_loop(start, &collection, [site, self.env.span(body)], each)
            }
            _ => self.value_of(expr),
        });
        self.nesting -= 1;
        value
    }

    fn value_of(&mut self, expr: &'c Expr) -> AbstractValue<'c> {
        let span = self.env.span(expr);
        match &expr.kind {
            ExprKind::Text => return self.literal(span),
            ExprKind::Name(name) => return self.variable(name, span),
            ExprKind::Member(object, name) => return self.member(expr, object, name),
            ExprKind::Index(object) => {
                let index = &self.env.source(expr)
                    [object.range.end.clamp(expr.range.start, expr.range.end) - expr.range.start..];
                let element = library::element(self.eval(object), index, span);
                return windows::unless_batched(element, span, self.env.frame(), self.code.project);
            }
            ExprKind::Concat(parts) => return self.concat(span, parts),
            ExprKind::Percent(operands) => return self.percent(&operands[0], &operands[1]),
            ExprKind::List(elements) => return self.list(elements, span),
            ExprKind::Object(name, entries) => return self.object(name, entries, span),
            ExprKind::Typed(declared, inner) => {
                let value = if inner.range.is_empty() {
                    AbstractValue::constant()
                } else {
                    self.eval(inner)
                };
                return self.resolver.with_type(value, declared, self.env.file(), span);
            }
            ExprKind::Fallback(operands) => return self.fallback(&operands[0], &operands[1]),
            ExprKind::Quotient(operands) => {
                let mut value = self.eval(&operands[0]);
                value.merge(self.eval(&operands[1]));
                value.update_taints(&Taint::doubt);
                return value;
            }
            ExprKind::Function(index) => return self.function_value(*index),
            ExprKind::Discard(inner) => _ = self.run(inner, false),
            ExprKind::Assign(operands) => self.assignment(&operands[0], &operands[1]),
            ExprKind::Append(operands) => {
                let mut value = self.eval(&operands[1]);
                value.move_bare_taints(self.env.span(&operands[1]));
                self.append(&operands[0], value);
            }
            ExprKind::InitialField { class, name, is_static, value } => {
                self.initial_field(class, name, *is_static, value)
            }
            ExprKind::Return(inner) => {
                let value = self.eval(inner);
                merge_into(&mut self.env.frame_mut().result, value);
            }
            _ => {}
        }
        AbstractValue::constant()
    }

    fn steps(&mut self, steps: &'c [Expr], is_used: bool) -> AbstractValue<'c> {
        let Some((last, others)) = steps.split_last() else { return AbstractValue::default() };
        others.iter().for_each(|step| _ = self.run(step, false));
        self.run(last, is_used)
    }

    fn branches(
        &mut self,
        condition: &'c Expr,
        branches: &'c [Expr],
        is_used: bool,
    ) -> AbstractValue<'c> {
        const LONGEST_CONDITION: usize = 200;
        self.run(condition, false);
        let condition = self.env.source(condition);
        let condition = &condition[..condition.floor_char_boundary(LONGEST_CONDITION)];
        self.env.frame_mut().conditions.push(condition);
        // In `given ? given : now()`, the clock is only a fallback, so it becomes doubtful.
        let is_tested = |branch: &&Expr| {
            matches!(branch.kind, ExprKind::Name(_) | ExprKind::Member(..))
                && condition.contains(self.env.source(branch))
        };
        let tested = branches.iter().find(is_tested).map(|branch| branch.range.start);
        let mut merged = None;
        for branch in branches {
            self.env.frame_mut().branches.push((branch.range.start, condition));
            let mut value = self.run(branch, is_used);
            if tested.is_some_and(|tested| tested != branch.range.start) && !value.is_text {
                value.update_taints(&Taint::doubt);
            }
            merge_into(&mut merged, value);
            self.env.frame_mut().branches.pop();
        }
        merged.unwrap_or_default()
    }

    fn fallback(&mut self, first: &'c Expr, second: &'c Expr) -> AbstractValue<'c> {
        let (mut value, mut fallback) = (self.eval(first), self.eval(second));
        // In `session.started or now()`, the clock may never be read, so it becomes doubtful.
        if !fallback.is_text {
            fallback.update_taints(&Taint::doubt);
            value.text.taints.retain(|taint| taint.proof > Proof::Name || !fallback.text.changes());
        }
        value.merge(fallback);
        value
    }

    fn literal(&mut self, span: SourceSpan) -> AbstractValue<'c> {
        let source = self.code.project.text(span);
        let parse = || placeholders::parse(&unescape_line_breaks(source), span).inside(span);
        let text = self.literals.entry(span).or_insert_with(parse).clone();
        AbstractValue { literal: Some(span), ..AbstractValue::of_text(text) }
    }

    fn concat(&mut self, span: SourceSpan, parts: &'c [Expr]) -> AbstractValue<'c> {
        let source = self.code.project.text(span);
        let is_string = parts.iter().any(|part| matches!(part.kind, ExprKind::Text));
        // In an f-string, text that looks like a placeholder is an escaped brace, so it is ignored.
        let is_f_string = ["f\"", "f'", "$\""].iter().any(|prefix| source.starts_with(prefix));
        let (mut joined, mut label) = (AbstractValue::constant(), "");
        for part in parts {
            let (mut value, site) = (self.eval(part), self.env.span(part));
            if matches!(part.kind, ExprKind::Text) {
                value.text.taints.retain(|taint| !is_f_string || taint.placeholder.is_none());
                label = self.env.source(part);
            } else if is_string {
                let text =
                    self.formatter().interpolate(&value, std::mem::take(&mut label), site, span);
                value = AbstractValue {
                    is_template: value.is_template,
                    ..AbstractValue::of_text(text)
                };
            }
            self.requests().extend(&mut joined, value, span);
        }
        if is_string && joined.text.tone < Tone::Persona {
            joined.text.tone = joined.text.tone.max(Tone::of(source));
        }
        if joined.text.changes() && self.env.frame().is_behind_option() {
            joined.update_taints(&Taint::doubt);
        }
        joined
    }

    fn percent(&mut self, format: &'c Expr, values: &'c Expr) -> AbstractValue<'c> {
        let format = self.eval(format);
        let values = match &values.kind {
            ExprKind::List(elements) => elements,
            _ => std::slice::from_ref(values),
        };
        let arguments: Vec<_> = values.iter().map(|value| self.argument(value)).collect();
        if !format.is_text {
            return AbstractValue::default();
        }
        self.formatter().format(&format, &arguments, FormatStyle::Percent)
    }

    fn list(&mut self, elements: &'c [Expr], span: SourceSpan) -> AbstractValue<'c> {
        let elements: Vec<_> = elements.iter().map(|element| self.argument(element)).collect();
        self.requests().list(elements, span)
    }

    /// `owner` is the object's type, or the function that it is passed to.
    fn object(
        &mut self,
        owner: &str,
        entries: &'c [NamedExpr],
        span: SourceSpan,
    ) -> AbstractValue<'c> {
        let fields = self.arguments(owner, entries);
        let is_list = owner.starts_with('[')
            || (!fields.is_empty()
                && fields.iter().all(|f| f.name.is_empty() && f.value.object.is_none()));
        if is_list {
            return self.requests().extend_with(AbstractValue::empty_list(), &fields, span);
        }
        self.requests().fields(owner, &fields, span);
        self.rules.check_settings("", &fields, span);
        // Store the fields of a struct literal, because the struct's methods may read them later.
        let class = self
            .code
            .program(self.env.file())
            .classes
            .get_key_value(owner)
            .map(|(name, _)| name.as_str());
        if let Some(class) = class {
            for field in fields.iter().filter(|field| field.value.is_worth_following()) {
                self.env.store_written_field(class, field.name, field.value.clone());
            }
        }
        let message = self.requests().message_of(&fields, span);
        message.unwrap_or_else(|| {
            let object = object_of(&fields);
            AbstractValue { literal: (!object.is_text).then_some(span), ..object }
        })
    }
}

// Variables and fields.
impl<'c> Interpreter<'c, '_> {
    fn variable(&mut self, name: &'c str, span: SourceSpan) -> AbstractValue<'c> {
        let mut value = match self.env.local(name) {
            Some(value) => value.clone(),
            None if name == SELF => AbstractValue::default(),
            None if self.env.is_implicit_field(name) => {
                let object = self.variable(SELF, span);
                self.field(&object, name, true, span).unwrap_or_default()
            }
            None => self
                .resolver
                .global(self.env.file(), name)
                .map(|(file, name)| self.global(file, name))
                .unwrap_or_default(),
        };
        if name == SELF {
            value.class = Some(ClassName { file: self.env.file(), name: self.env.own_class() });
            return value;
        }
        // An unstable order that comes from a parameter's declared type has no location yet. Use
        // the place where the parameter is read.
        if let Some(order) =
            value.order.as_mut().filter(|order| order.taint.origin.range().is_empty())
        {
            (order.taint.origin, order.taint.site) = (span, span);
        }
        self.guesses.variable(value, name, name, span)
    }

    /// A global variable, or a class or an object whose methods can be called.
    fn global(&mut self, file: SourceId, name: &'c str) -> AbstractValue<'c> {
        let program = self.code.program(file);
        let is_in_same_module = self.env.frame().function.is_none() && self.env.file() == file;
        let limit = if is_in_same_module { self.env.frame().statement } else { usize::MAX };
        for writer in program.writers.get(name).into_iter().flatten() {
            if let CodeUnit::Statement(index) = *writer
                && index < limit
            {
                self.run_statement(file, index);
            }
        }
        let mut value = self.env.stored(ClassName { file, name: "" }, name).unwrap_or_default();
        if value.class.is_none()
            && ((program.writers.contains_key(name) && !value.is_text)
                || program.classes.contains_key(name))
        {
            value.class = Some(ClassName { file, name });
        }
        value
    }

    fn run_statement(&mut self, file: SourceId, index: usize) {
        if self.statements_run.insert((file, index)) {
            self.env.push(StackFrame { file, statement: index, ..StackFrame::default() });
            self.run(&self.code.program(file).statements[index], false);
            self.env.pop();
        }
    }

    fn member(&mut self, expr: &'c Expr, object: &'c Expr, name: &'c str) -> AbstractValue<'c> {
        let (span, path) = (self.env.span(expr), expr.path());
        if let Some(kind) = self.code.language(span.file).source_property(&path) {
            return self.env.frame().fresh(AbstractValue::changing(kind, Proof::Traced, span));
        }
        if !self.env.is_value(object)
            && let Some((file, name)) =
                self.code.resolve_in_module(span.file, object.last_name(), name)
        {
            return self.global(file, name);
        }
        let base = self.eval(object);
        let value = self.field(&base, name, object.is_self(), span);
        let value = value.unwrap_or_else(|| {
            if base.is_blank() {
                AbstractValue::default()
            } else {
                library::property(&base, &NameWords::of(name))
            }
        });
        self.guesses.variable(value, name, &path, span)
    }

    /// The value of a field of `base`. If the field was not set on this object, it is the value
    /// that the class gives it.
    fn field(
        &mut self,
        base: &AbstractValue<'c>,
        name: &'c str,
        is_own: bool,
        span: SourceSpan,
    ) -> Option<AbstractValue<'c>> {
        if let Some(value) = base.field(name) {
            return Some(value.clone());
        }
        let mentioned = base.class?;
        let class = self.resolver.class(mentioned).unwrap_or(mentioned);
        if let Some(index) = self.code.program(class.file).getter(class.name, name) {
            return Some(self.summary(FunctionId { file: class.file, index }).result.clone());
        }
        // A Go or Rust method may be in another file than its struct, and write the field there.
        let here = ClassName { file: self.env.file(), name: class.name };
        let mut value = self.stored_field(class, name, is_own || class == here);
        if is_own
            && class != here
            && let Some(more) = self.stored_field(here, name, true)
        {
            merge_into(&mut value, more);
        }
        // Other code may have set the field since, so a field that looks empty counts as unknown.
        value.iter_mut().for_each(|value| value.is_known &= !value.is_blank());
        match self.code.program(class.file).field_type(class.name, name) {
            Some(declared) => {
                Some(self.resolver.with_type(value.unwrap_or_default(), declared, class.file, span))
            }
            None => value,
        }
    }

    /// Runs the code that writes a field, and returns what it stored.
    fn stored_field(
        &mut self,
        class: ClassName<'c>,
        name: &'c str,
        runs_methods: bool,
    ) -> Option<AbstractValue<'c>> {
        const MAX_WRITERS: usize = 32;
        for writer in
            self.code.program(class.file).writers.get(name).into_iter().flatten().take(MAX_WRITERS)
        {
            match *writer {
                CodeUnit::Statement(index) => self.run_statement(class.file, index),
                CodeUnit::Function(index) if runs_methods => {
                    _ = self.summary(FunctionId { file: class.file, index })
                }
                CodeUnit::Function(_) => {}
            }
        }
        self.env.stored(class, name)
    }

    fn initial_field(&mut self, class: &'c str, name: &'c str, is_static: bool, expr: &'c Expr) {
        if expr.range.is_empty() {
            return;
        }
        let (mut value, span) = (self.eval(expr), self.env.span(expr));
        if !is_static {
            value.update_taints(&|taint| taint.renewal = taint.renewal.max(Renewal::Conversation));
        }
        self.requests().bind(name, &value, span);
        self.env.store_field(class, name, value);
    }

    fn assignment(&mut self, target: &'c Expr, expr: &'c Expr) {
        if let (ExprKind::List(targets), ExprKind::List(values)) = (&target.kind, &expr.kind)
            && targets.len() == values.len()
        {
            return targets
                .iter()
                .zip(values)
                .for_each(|(target, value)| self.assignment(target, value));
        }
        let value = if expr.range.is_empty() && matches!(expr.kind, ExprKind::Block(_)) {
            AbstractValue::constant()
        } else {
            self.eval(expr)
        };
        // `x = x + y`, `x = append(x, y)` and `x = [...x, y]` add to `x`, as `x += y` does.
        let source = self.env.source(expr).trim_start_matches("append(").trim_start_matches("[...");
        let grows = source
            .strip_prefix(self.env.source(target))
            .is_some_and(|rest| rest.starts_with([',', ' ']));
        if grows && (value.is_text || value.is_list) {
            self.env.frame_mut().appended.push(target.last_name());
            self.overwrite(target, value);
        } else if value.is_unknown()
            && let Some(cleaned) = self.passed_through(target, expr)
        {
            self.overwrite(target, cleaned);
        } else {
            self.assign(target, value);
        }
    }

    /// Handles `text = clean(text)` for an unknown function. The result probably still contains the
    /// text, so its changing values are kept, but as doubtful.
    fn passed_through(&mut self, target: &'c Expr, expr: &'c Expr) -> Option<AbstractValue<'c>> {
        let ExprKind::Call(_, arguments) = &expr.kind else { return None };
        let is_same = matches!(target.kind, ExprKind::Name(_))
            && self.env.source(&arguments.first()?.value) == self.env.source(target);
        let old = is_same.then(|| self.eval(target)).filter(|old| old.is_text || old.is_list)?;
        Some(AbstractValue { text: old.text.doubted(), literal: None, order: None, ..old })
    }

    fn assign(&mut self, target: &'c Expr, mut value: AbstractValue<'c>) {
        let span = self.env.span(target);
        match &target.kind {
            ExprKind::Name(name) if !self.env.is_implicit_field(name) => {
                if let Some((finished, at)) = self.env.assign(name, value, span) {
                    self.requests().bind(name, &finished, at);
                }
            }
            ExprKind::Name(name) | ExprKind::Member(_, name) => {
                if target.path().starts_with("self.") {
                    self.env.frame_mut().note_field_write(name, &mut value);
                }
                self.overwrite(target, value);
            }
            ExprKind::Index(object) if !value.is_blank() => {
                let mut whole = self.eval(object);
                whole.set_field("item", value);
                self.overwrite(object, whole);
            }
            // A pattern such as `Some(x)`, or a Kotlin name with its type.
            ExprKind::Block(parts) => {
                parts.last().into_iter().for_each(|part| self.assign(part, value.clone()))
            }
            ExprKind::List(parts) => {
                for (part, position) in parts.iter().zip(TUPLE_FIELDS) {
                    self.assign(part, value.field(position).cloned().unwrap_or_default());
                }
            }
            ExprKind::Object(_, parts) => {
                for NamedExpr { name, value: part } in parts {
                    let name = match &part.kind {
                        // `{ a = 1 }` takes the field `a`, with a default.
                        ExprKind::Assign(operands) if name.is_empty() => operands[0].last_name(),
                        _ => name,
                    };
                    let own = self.field(&value, name, false, span);
                    self.assign(
                        part,
                        own.unwrap_or_else(|| library::property(&value, &NameWords::of(name))),
                    );
                }
            }
            ExprKind::Assign(operands) => self.assign(&operands[0], value),
            _ => {}
        }
    }

    /// Replaces a variable or a field with its changed value.
    fn overwrite(&mut self, target: &'c Expr, value: AbstractValue<'c>) {
        let span = self.env.span(target);
        let (object, name) = match &target.kind {
            ExprKind::Name(name) if self.env.is_implicit_field(name) => (None, name),
            ExprKind::Name(name) => {
                if self.env.frame().function.is_none() {
                    self.requests().bind(name, &value, span);
                }
                return match self.env.variable_mut(name) {
                    Some(old) => *old = value,
                    None => self.env.declare(name, value, span),
                };
            }
            ExprKind::Member(object, name) => ((!object.is_self()).then_some(&**object), name),
            _ => return,
        };
        let object_source = object.map_or(SELF, |object| self.env.source(object));
        self.requests().assign_field(object_source, name, &value, span);
        match object {
            Some(object) if matches!(object.kind, ExprKind::Name(_) | ExprKind::Member(..)) => {
                if !value.is_blank() || self.env.is_value(object) {
                    let mut whole = self.eval(object);
                    whole.set_field(name.as_str(), value);
                    self.overwrite(object, whole);
                }
            }
            Some(_) => {}
            None => self.env.set_own_field(name, value),
        }
    }

    fn append(&mut self, target: &'c Expr, next: AbstractValue<'c>) {
        let (mut value, span) = (self.eval(target), self.env.span(target));
        // Record only texts and lists. A sum of numbers does not depend on the order of a loop.
        if next.is_text || next.is_list || value.is_text || value.is_list {
            self.env.frame_mut().appended.push(target.last_name());
        }
        self.requests().extend(&mut value, next, span);
        self.overwrite(target, value);
    }

    /// Applies a change that a call makes in place, and returns the changed value.
    fn mutate(
        &mut self,
        target: &'c Expr,
        mutation: Mutation<'c>,
        call: &CallSite<'c>,
    ) -> AbstractValue<'c> {
        let target = mutation::first_in_chain(target);
        let is_variable = matches!(target.kind, ExprKind::Name(_) | ExprKind::Member(..));
        let old = if is_variable { self.eval(target) } else { call.receiver.clone() };
        if let Mutation::Append(added) | Mutation::Prepend(added) = &mutation {
            self.env.frame_mut().note_addition(target.last_name(), added);
        }
        let value = mutation.apply(old, call, &mut self.requests());
        self.overwrite(target, value.clone());
        value
    }
}

// Calls.
impl<'c> Interpreter<'c, '_> {
    fn argument(&mut self, expr: &'c Expr) -> CallArgument<'c> {
        let value = self.eval(expr);
        self.env.argument("", expr, value)
    }

    fn arguments(&mut self, owner: &str, entries: &'c [NamedExpr]) -> Vec<CallArgument<'c>> {
        let mut arguments = Vec::with_capacity(entries.len());
        for NamedExpr { name, value: expr } in entries {
            let value = match &expr.kind {
                // `Agent({ instructions })` is read like `Agent(instructions=...)`.
                ExprKind::Object(class, entries)
                    if class.is_empty() && name.is_empty() && self.nesting < MAX_NESTING =>
                {
                    self.nesting += 1;
                    let (class, span) = (owner.trim_start_matches(['[', ']']), self.env.span(expr));
                    let object = with_enough_stack(|| self.object(class, entries, span));
                    self.nesting -= 1;
                    object
                }
                _ => self.callback_result(name, expr).unwrap_or_else(|| self.eval(expr)),
            };
            if name == SPREAD && value.object.is_some() {
                arguments.push(self.env.argument("", expr, value));
                arguments.push(self.env.argument(SPREAD, expr, AbstractValue::default()));
            } else {
                arguments.push(self.env.argument(name, expr, value));
            }
        }
        arguments
    }

    /// In `instructions=describe`, the framework calls `describe` later to get the prompt. This
    /// returns the result of that function.
    fn callback_result(&mut self, argument: &str, expr: &'c Expr) -> Option<AbstractValue<'c>> {
        let callee = match &expr.kind {
            _ if argument.is_empty() => return None,
            ExprKind::Name(name) if self.env.local(name).is_none() => name,
            ExprKind::Member(object, name) if object.is_self() => name,
            _ => return None,
        };
        NameClaim::of(&NameWords::of(argument)).filter(|claim| claim.role != PromptRole::Tools)?;
        let (file, name) =
            self.resolver.global(self.env.file(), callee).unwrap_or((self.env.file(), callee));
        let function = self.resolver.function(CalleeName { file, name, class: None }, 0)?;
        Some(self.summary(function).result.clone())
    }

    fn call(
        &mut self,
        whole: &'c Expr,
        callee: &'c Expr,
        entries: &'c [NamedExpr],
        is_used: bool,
    ) -> AbstractValue<'c> {
        let (object, name) = match &callee.kind {
            ExprKind::Member(object, name) => (Some(&**object), name.as_str()),
            _ => (None, callee.last_name()),
        };
        let receiver = match (object, &callee.kind) {
            (Some(object), _) => self.eval(object),
            // A variable may hold a compiled template, or the result of a closure.
            (None, ExprKind::Name(name)) if !self.env.is_value(callee) || name == SELF => {
                AbstractValue::default()
            }
            (None, _) => self.eval(callee),
        };
        let is_method =
            object.is_some_and(|object| self.env.is_value(object) || !receiver.is_blank());
        let mut call = Box::new(CallSite {
            span: self.env.span(whole),
            source: self.env.source(whole),
            name,
            words: NameWords::of(name),
            path: callee.path(),
            object,
            object_source: object.map_or("", |object| self.env.source(object)),
            is_method,
            receiver,
            arguments: Vec::new(),
        });
        if library::is_logging(&call) {
            return AbstractValue::constant();
        }
        if let Some(value) = self.call_with_block(&call, entries) {
            return value;
        }
        call.arguments = self.arguments(&call.path, entries);
        template_files::load(&mut call, self.code.project, self.templates, self.sinks);
        let value = self.call_result(&call, is_used);
        let value = self.guesses.result(value, &call);
        let frame = self.env.frame();
        frame.fresh(windows::unless_batched(value, call.span, frame, self.code.project))
    }

    fn call_result(&mut self, call: &CallSite<'c>, is_used: bool) -> AbstractValue<'c> {
        self.requests().fields(&call.path, &call.arguments, call.span);
        self.rules.check_settings(call.name, &call.arguments, call.span);
        if self.rules.calls_claude(call) {
            self.rules.note_claude_call(call.span, self.env.frame_mut());
        }
        // Gemini's `NewContentFromText(text, role)` needs a role even for a system instruction, so
        // ignore the role and keep the text.
        if call.name.ends_with("FromText") {
            return call.first().cloned().unwrap_or_default();
        }
        // Follow the project's own functions first. One that is named `system_message` may return
        // plain text, and not a message.
        let followed = (!call.is_method).then(|| self.project_call(call, is_used));
        let is_text = |value: &AbstractValue| {
            value.is_text && value.object.is_none() && !value.has_system_message
        };
        if let Some(Some(text)) = &followed
            && is_text(text)
            && !call.values().any(|v| v.is_template)
        {
            return text.clone();
        }
        let message = self.requests().message_of(&call.arguments, call.span);
        match (message, self.requests().role_call(call), call.object) {
            (Some(message), _, Some(object))
                if call.is_method && call.words.starts_with(&["add", "append", "push"]) =>
            {
                self.mutate(object, Mutation::Append(message), call)
            }
            (_, Some(RoleCall::Adds(message)), Some(object)) => {
                self.mutate(object, Mutation::Append(message), call)
            }
            (Some(value), ..) | (_, Some(RoleCall::Returns(value)), _) => value,
            _ => match followed.unwrap_or_else(|| self.project_call(call, is_used)) {
                // The function may not have been followed to the end, so also assume that it fills
                // the template that it is given.
                Some(mut value) if call.values().any(|v| v.is_template) => {
                    value.merge(self.library_call(call));
                    value
                }
                Some(value) => value,
                None => self.library_call(call),
            },
        }
    }

    fn library_call(&mut self, call: &CallSite<'c>) -> AbstractValue<'c> {
        if let Some(value) = library::source(call, self.code.language(call.span.file)) {
            return value;
        }
        match self.formatter().call(call) {
            Some(Formatted::Returned(value)) => return value,
            Some(Formatted::WrittenTo(target, text)) => {
                return self.mutate(target, Mutation::Append(text), call);
            }
            None => {}
        }
        if let Some((target, mutation)) = Mutation::of(call) {
            return self.mutate(target, mutation, call);
        }
        match call.words.as_str() {
            "append" | "append line" | "add"
                if call.object.is_none() && self.env.local(BUILDER).is_some() =>
            {
                self.env.frame_mut().appended.push(BUILDER);
                let next = call.first().cloned().unwrap_or_default();
                self.env
                    .variable_mut(BUILDER)
                    .into_iter()
                    .for_each(|built| built.append(next.clone()));
                AbstractValue::constant()
            }
            _ if library::makes_list(call) => {
                let list = if call.is_method {
                    call.receiver.clone()
                } else {
                    AbstractValue::empty_list()
                };
                self.requests().extend_with(list, &call.arguments, call.span)
            }
            "locals" => {
                let variables = self.env.frame().variables.iter();
                AbstractValue::of_fields(variables.map(|(name, variable)| (*name, &variable.value)))
            }
            _ => {
                if call.words.has(&["sorted"]) {
                    let subjects = call.values().chain([&call.receiver]);
                    self.sinks.excuse(
                        subjects.filter_map(|v| v.order.as_ref()).map(|order| &order.taint),
                        Excuse::Sorted,
                    );
                }
                library::other_call(call, self.code.project)
            }
        }
    }

    /// Runs a call that takes a closure, such as `items.map(...)` or Kotlin's `buildString { ...
    /// }`. Returns `None` for other calls.
    fn call_with_block(
        &mut self,
        call: &CallSite<'c>,
        entries: &'c [NamedExpr],
    ) -> Option<AbstractValue<'c>> {
        const LOOPS: &[&str] = &[
            "map",
            "for each",
            "flat map",
            "filter map",
            "map not null",
            "select",
            "join to string",
            "range",
        ];
        let ExprKind::Function(index) = entries.last()?.value.kind else { return None };
        let function = &self.code.program(self.env.file()).functions[index];
        let is_builder = call.object_source == "StringBuilder()";
        if call.words.is(&["build string", "build list"]) || (call.name == "apply" && is_builder) {
            self.env.declare(BUILDER, AbstractValue::constant(), call.span);
            self.run_closure(function, &AbstractValue::default());
            return self.env.frame_mut().variables.remove(BUILDER).map(|built| built.value);
        } else if call.words.is(&["let", "and then", "then"]) {
            return Some(self.run_closure(function, &call.receiver));
        } else if !call.words.is(LOOPS) {
            return None;
        }
        let site = call.receiver.order.map_or(call.span, |order| order.taint.site);
        let item = if call.receiver.is_list {
            call.receiver.item()
        } else {
            AbstractValue { order: None, ..call.receiver.clone() }
        };
        let start = self.env.enter_loop();
        let each = self.run_closure(function, &item);
        Some(self.env.leave_loop(start, &call.receiver, [site, call.span], each))
    }

    /// A call to one of the project's own functions or classes.
    fn project_call(&mut self, call: &CallSite<'c>, is_used: bool) -> Option<AbstractValue<'c>> {
        if call.object.is_none() {
            if let Some(value) = self.nested_call(call) {
                return Some(value);
            } else if self.env.local(call.name).is_some() {
                return None;
            }
        }
        let Some(callee) = self.resolver.callee(call.span.file, self.env.own_class(), call) else {
            return self.call_on_each_section(call);
        };
        // Parsing another file is costly, so a call whose result is thrown away is followed only
        // if it can fill a buffer, send a changing value, or call a model in a loop.
        let passes_something = call.values().any(AbstractValue::is_worth_following);
        let is_needed = is_used
            || callee.file == call.span.file
            || (passes_something && call.receiver.is_known)
            || call.arguments.iter().any(CallArgument::is_buffer)
            || ((passes_something
                || call.receiver.is_worth_following()
                || self.env.frame().loop_depth > 0)
                && self.reach.includes_definition(callee.file, callee.name));
        if !is_needed {
            return Some(AbstractValue::default());
        }
        if self.code.program(callee.file).classes.contains_key(callee.name)
            && call.words.as_str() != ""
            && !call.is_method
        {
            return Some(self.construct(ClassName { file: callee.file, name: callee.name }, call));
        }
        let id = self.resolver.function(callee, call.arguments.len())?;
        let function = &self.code.program(id.file).functions[id.index];
        let mut receiver = match call.object {
            None if !function.class.is_empty() => self.variable(SELF, call.span),
            _ => call.receiver.clone(),
        };
        // The other method is also called without this one, which then leaves the fields as they are.
        if call.object.is_none_or(Expr::is_self) {
            receiver.update_taints(&Taint::doubt_renewal);
        }
        let summary = self.apply(id, &receiver, &call.arguments);
        if let Some(claude_call) = summary.claude_call {
            self.rules.note_claude_call(claude_call, self.env.frame_mut());
        }
        for (parameter, added) in &summary.additions {
            let position =
                function.parameters.iter().position(|p| p.names.iter().any(|n| n == parameter));
            if let Some(argument) = position.and_then(|position| call.arguments.get(position)) {
                self.env.frame_mut().note_addition(argument.expr.last_name(), added);
                self.append(argument.expr, added.clone());
            }
        }
        if let Some(object) =
            call.object.filter(|_| call.is_method && summary.object.is_worth_following())
        {
            let mut changed = receiver;
            changed.copy_fields(&summary.object);
            self.overwrite(object, changed);
        }
        Some(summary.result.clone().across_call())
    }

    /// `section.build()` on an object of unknown class may run any of the file's `build` methods.
    fn call_on_each_section(&mut self, call: &CallSite<'c>) -> Option<AbstractValue<'c>> {
        const MAX_SECTIONS: usize = 64;
        if !call.words.is(&["build", "render"])
            || !NameWords::of(call.object?.last_name()).has(&["section", "s", "part"])
        {
            return None;
        }
        let (file, mut all) = (call.span.file, None::<AbstractValue>);
        for (index, _) in self.code.program(file).functions_named(call.name).take(MAX_SECTIONS) {
            let result = self
                .apply(FunctionId { file, index }, &call.receiver, &call.arguments)
                .result
                .clone();
            all.get_or_insert_with(AbstractValue::constant).append(result);
        }
        all
    }

    fn construct(&mut self, class: ClassName<'c>, call: &CallSite<'c>) -> AbstractValue<'c> {
        let mut object = object_of(&[]);
        match self.resolver.constructor(class, call.arguments.len()) {
            Some(constructor) => {
                object.copy_fields(&self.apply(constructor, &object, &call.arguments).object)
            }
            // A data class takes its fields in the order in which they are declared.
            None => {
                let positional = call.arguments.iter().filter(|argument| argument.name.is_empty());
                for ((name, _), argument) in
                    self.code.program(class.file).classes[class.name].iter().zip(positional)
                {
                    object.set_field(name.as_str(), argument.value.clone());
                }
            }
        }
        for argument in call.arguments.iter().filter(|a| !a.name.is_empty()) {
            if object.field(argument.name).is_none() {
                object.set_field(argument.name, argument.value.clone());
            }
        }
        AbstractValue { class: Some(class), ..object }
    }
}

// Functions.
impl<'c> Interpreter<'c, '_> {
    /// What a function does when nothing is known about its arguments.
    fn summary(&mut self, id: FunctionId) -> Rc<FunctionSummary<'c>> {
        self.summarise((id, None), &AbstractValue::default(), &[])
    }

    /// What a function does for these arguments.
    fn apply(
        &mut self,
        id: FunctionId,
        receiver: &AbstractValue<'c>,
        arguments: &[CallArgument<'c>],
    ) -> Rc<FunctionSummary<'c>> {
        let function = &self.code.program(id.file).functions[id.index];
        match self.summaries.key_for(id, function, receiver, arguments) {
            Some(key) => self.summarise(key, receiver, arguments),
            None => self.summary(id),
        }
    }

    fn summarise(
        &mut self,
        key: SummaryKey,
        receiver: &AbstractValue<'c>,
        arguments: &[CallArgument<'c>],
    ) -> Rc<FunctionSummary<'c>> {
        if let Some(summary) = self.summaries.get_or_start(key) {
            return summary;
        }
        let (FunctionId { file, index }, has_arguments) = (key.0, key.1.is_some());
        let function = &self.code.program(file).functions[index];
        self.env.push(StackFrame {
            file,
            function: Some(function),
            has_arguments,
            ..StackFrame::default()
        });
        if !function.class.is_empty() {
            self.env.declare(SELF, receiver.clone(), file.span(function.range.clone()));
        }
        let summary = self.run_function(function, arguments);
        self.summaries.finish(key, summary)
    }

    /// Runs a named function in the frame that was pushed for it, and pops that frame.
    fn run_function(
        &mut self,
        function: &'c FunctionDef,
        arguments: &[CallArgument<'c>],
    ) -> FunctionSummary<'c> {
        self.bind_parameters(function, arguments);
        let (mut result, file) = (self.run_body(function), self.env.file());
        if self.env.frame().memoises {
            result.limit_renewal(Renewal::Conversation);
        }
        if !result.is_blank() {
            let is_hook = self.rules.is_system_hook(file, function);
            self.requests().function_result(
                function,
                is_hook,
                &result,
                file.span(function.range.clone()),
            );
        }
        result.class = result.class.or_else(|| self.resolver.returned_class(file, function));
        FunctionSummary { result, ..self.env.pop().summary }
    }

    fn bind_parameters(&mut self, function: &'c FunctionDef, arguments: &[CallArgument<'c>]) {
        let nowhere = self.env.file().span(function.range.start..function.range.start);
        for (parameter, name, given) in match_parameters(function, arguments) {
            let default =
                || Some(self.eval(parameter.default.as_ref()?)).filter(AbstractValue::changes);
            let value = given.or_else(default).unwrap_or_default();
            let value = self.resolver.with_type(value, &parameter.declared, nowhere.file, nowhere);
            self.env.declare(name, value, nowhere);
        }
    }

    /// Runs the body of the function in the top frame, checks whether its variables are prompts,
    /// and returns its result.
    fn run_body(&mut self, function: &'c FunctionDef) -> AbstractValue<'c> {
        let last = self.steps(&function.body, function.returns_last);
        while let Some(position) =
            self.env.frame().nested.iter().position(|(_, result)| result.is_none())
        {
            self.run_nested((self.env.top(), position), &[]);
        }
        for (name, variable) in std::mem::take(&mut self.env.frame_mut().variables) {
            if name == SELF {
                self.env.frame_mut().summary.object = variable.value;
            } else {
                self.requests().bind(name, &variable.value, variable.span);
            }
        }
        let mut result = self.env.frame_mut().result.take();
        if function.returns_last {
            merge_into(&mut result, last);
        }
        result.unwrap_or_default()
    }

    /// The value of a function definition. A closure is run at once, and its result is used as its
    /// value. A named function inside another is run when it is called, or else at the end of the
    /// outer function, when the variables that it can see have been set.
    fn function_value(&mut self, index: usize) -> AbstractValue<'c> {
        let function = &self.code.program(self.env.file()).functions[index];
        if function.name.is_empty() {
            return self.run_closure(function, &AbstractValue::default());
        } else if function.is_nested {
            self.env.frame_mut().nested.push((index, None));
        }
        AbstractValue::default()
    }

    /// Runs a closure with `item` as its first argument.
    fn run_closure(
        &mut self,
        function: &'c FunctionDef,
        item: &AbstractValue<'c>,
    ) -> AbstractValue<'c> {
        self.env.push_inner_frame(function, self.env.top());
        self.bind_parameters(function, &[]);
        let span = self.env.file().span(function.range.clone());
        let names = function.parameters.first().map_or(&[][..], |parameter| &parameter.names);
        // Kotlin calls the only parameter `it`.
        for name in names.iter().map(String::as_str).chain(names.is_empty().then_some("it")) {
            let value = item.field(name).filter(|_| names.len() > 1).unwrap_or(item);
            if !value.is_unknown() {
                self.env.declare(name, value.clone(), span);
            }
        }
        let result = self.run_body(function);
        let mut frame = self.env.pop();
        self.env.frame_mut().appended.append(&mut frame.appended);
        if let Some(call) = frame.summary.claude_call {
            self.rules.note_claude_call(call, self.env.frame_mut());
        }
        result
    }

    /// A call to a named function that was defined inside the running one.
    fn nested_call(&mut self, call: &CallSite<'c>) -> Option<AbstractValue<'c>> {
        let nested = self.env.find_nested(call.name)?;
        let (index, known) = self.env.nested_mut(nested).clone();
        let is_worth_running = self.summaries.count_run(FunctionId { file: call.span.file, index })
            && call.values().any(AbstractValue::is_worth_following);
        Some(
            known
                .filter(|_| !is_worth_running)
                .unwrap_or_else(|| self.run_nested(nested, &call.arguments)),
        )
    }

    fn run_nested(
        &mut self,
        nested: (usize, usize),
        arguments: &[CallArgument<'c>],
    ) -> AbstractValue<'c> {
        let (index, earlier) = self.env.nested_mut(nested);
        let (index, is_first_run) = (*index, earlier.is_none());
        // Store an unknown result first, so that a recursive call does not run the function again.
        earlier.get_or_insert_default();
        let function = &self.code.program(self.env.file()).functions[index];
        self.env.push_inner_frame(function, nested.0);
        let result = self.run_function(function, arguments).result;
        if is_first_run && !arguments.iter().any(|argument| argument.value.is_worth_following()) {
            self.env.nested_mut(nested).1 = Some(result.clone());
        }
        result
    }
}
