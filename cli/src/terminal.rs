//! Everything that the command prints. Results go to standard output, and the rest to standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::sync::{Mutex, PoisonError};

use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};
use shapefit::{Error, Message, Note, Outcomes, Progress, Result, Spelling};

use crate::options::flag_spelling;

/// A message that names the command's own options.
pub fn spelled(message: &Message) -> String {
    message.spelled(flag_spelling)
}

/// An object for each case: its id and status, and its `fields` and file or else its error.
pub fn cases_json<T>(cases: &Outcomes<T>, fields: impl Fn(&T) -> Value) -> Value {
    let row = |shapefit::Outcome { id, result, files }: &shapefit::Outcome<T>| {
        let (status, mut row) = match result {
            Ok(case) => ("ok", fields(case)),
            Err(error) => ("failed", json!({ "error": spelled(&error.message()) })),
        };
        row["id"] = json!(id);
        if row["status"].is_null() {
            row["status"] = json!(status);
        }
        if let Some(file) = files.first() {
            row["file"] = json!(file.to_string_lossy());
        }
        row
    };
    cases.0.iter().map(row).collect()
}

/// What a command has to say when it has run to its end.
pub struct Outcome {
    /// For `--json`: an object.
    json: Value,
    text: String,
    /// The cases that failed while the others went on.
    failures: Option<Error>,
    /// What the command goes on to do once this is printed.
    sequel: Option<Box<dyn FnOnce() + Send>>,
}

impl Outcome {
    pub fn new(json: impl Serialize, text: impl Display) -> Self {
        Self { json: json!(json), text: text.to_string(), failures: None, sequel: None }
    }

    /// An outcome whose text is a line for each field, in their order.
    pub fn fields(fields: Vec<(&str, Value)>) -> Self {
        let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        let lines = fields.iter().map(|(name, value)| format!("{name:width$}  {}\n", shown(value)));
        let text: String = lines.collect();
        Self::new(Value::from_iter(fields), text)
    }

    /// The same for the fields of a struct.
    pub fn of_fields(object: impl Serialize) -> Self {
        // By way of text, since a `Value` would sort the fields.
        let fields = serde_json::to_string(&object).and_then(|text| serde_json::from_str(&text));
        let fields: IndexMap<String, Value> = fields.expect("it is a struct");
        Self::fields(fields.iter().map(|(name, value)| (name.as_str(), value.clone())).collect())
    }

    /// Adds `fields` as a paragraph of the text, and as an object in the JSON's `list`.
    pub fn with_item(mut self, list: &str, fields: Vec<(&str, Value)>) -> Self {
        let item = Self::fields(fields);
        self.text += &format!("\n{}", item.text);
        match self.json[list].as_array_mut() {
            Some(items) => items.push(item.json),
            None => self.json[list] = json!([item.json]),
        }
        self
    }

    pub fn with_failures(self, failures: Option<Error>) -> Self {
        Self { failures, ..self }
    }

    pub fn then(self, sequel: impl FnOnce() + Send + 'static) -> Self {
        Self { sequel: Some(Box::new(sequel)), ..self }
    }
}

/// A value for people: numbers to six figures, and long lists cut short.
fn shown(value: &Value) -> String {
    const ITEMS: usize = 10;
    match value {
        Value::Null => "unknown".to_owned(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => {
            let rounded = format!("{:.5e}", number.as_f64().unwrap_or_default() + 0.0);
            rounded.parse::<f64>().map_or(rounded, |number| format!("{number:?}"))
        }
        Value::Array(items) => {
            let more = (items.len() > ITEMS).then(|| format!("and {} more", items.len() - ITEMS));
            format!("[{}]", items.iter().take(ITEMS).map(shown).chain(more).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// Shows progress and notes as they come.
pub struct Terminal {
    quiet: bool,
    /// Hidden unless standard error is a terminal.
    bar: ProgressBar,
    notes: Mutex<Vec<String>>,
}

impl Terminal {
    pub fn new(quiet: bool) -> Self {
        let target = if quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let style = ProgressStyle::with_template("{msg:36!} {wide_bar} {pos}/{len} {elapsed:>4}");
        let bar =
            ProgressBar::with_draw_target(Some(0), target).with_style(style.expect("the template is valid"));
        Self { quiet, bar, notes: Mutex::default() }
    }

    /// Prints how the command ended, and gives its exit status.
    pub fn finish(&self, outcome: Result<Outcome>, as_json: bool) -> u8 {
        self.bar.finish_and_clear();
        let Outcome { mut json, text, mut failures, sequel } =
            outcome.unwrap_or_else(|error| Outcome::new(json!({}), "").with_failures(Some(error)));
        if let Some(error) = &failures {
            json["error"] = spelled(&error.message()).into();
        }
        json["messages"] = json!(*self.notes.lock().unwrap_or_else(PoisonError::into_inner));
        let output = if as_json { json.to_string() } else { text };
        let written = output.lines().try_for_each(|line| writeln!(stdout(), "{line}"));
        // A reader that has seen enough, such as `head`, is no fault.
        if let Some(cause) = written.err().filter(|cause| cause.kind() != ErrorKind::BrokenPipe) {
            failures.get_or_insert(Error::invalid(format!("cannot write to standard output: {cause}")));
        }
        if let Some(sequel) = sequel {
            sequel();
        }
        failures.map_or(0, |error| {
            _ = writeln!(stderr(), "error: {}", spelled(&error.message()));
            1
        })
    }
}

impl Progress for Terminal {
    fn stage(&self, name: &str, steps: usize) {
        self.bar.set_message(name.to_owned());
        self.bar.set_length(steps as u64);
        self.bar.set_position(0);
    }

    fn step(&self) -> shapefit::Result<()> {
        self.bar.inc(1);
        Ok(())
    }

    fn spelling(&self) -> Spelling {
        flag_spelling
    }

    fn note(&self, note: &Note) {
        let message = spelled(&note.message());
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).push(message.clone());
        if !self.quiet {
            self.bar.suspend(|| _ = writeln!(stderr(), "{message}"));
        }
    }
}
