//! Text for the user, in which each front end spells the options in its own way.

use std::fmt::{self, Display};
use std::ops::Add;

/// An option that a message can refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each is the field of that name in the option structs")]
pub enum Setting {
    Alignment,
    AllowAbsent,
    Appearance,
    At,
    Augment,
    By,
    Categorical,
    Classify,
    Component,
    Correspondence,
    Frame,
    Formula,
    Groups,
    InsideHull,
    Labels,
    Landmarks,
    Level,
    Like,
    Mirror,
    Missing,
    Modes,
    Numeric,
    Pairs,
    Parts,
    Pls,
    Points,
    PointsAs,
    Pool,
    Reflect,
    Sliders,
    Spacing,
    Subject,
    SurfacePoints,
    Symmetry,
    Table,
    Template,
    Test,
    Up,
    View,
    Variance,
}

impl Setting {
    /// The option with a value, such as `appearance` set to `none`.
    pub fn to(self, value: impl Display) -> Message {
        Message(vec![Piece::Setting(self, Some(value.to_string()))])
    }
}

/// The name of its field, such as `points_as`.
impl Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

/// How a front end writes an option, with its value if the message gives one.
pub type Spelling = fn(Setting, Option<&str>) -> String;

/// The [`Spelling`] for callers in Rust, who know an option by its field.
pub fn field_spelling(setting: Setting, value: Option<&str>) -> String {
    value.map_or_else(|| format!("`{setting}`"), |value| format!("`{setting}: {value}`"))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    Text(String),
    Setting(Setting, Option<String>),
}

/// Text with options in it. It is made by [`message!`](crate::message!), and displays in [`field_spelling`].
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Message(Vec<Piece>);

impl Message {
    /// The text, with each option as `spelling` writes it.
    pub fn spelled(&self, spelling: Spelling) -> String {
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Setting(setting, value) => spelling(*setting, value.as_deref()),
        };
        self.0.iter().map(spell).collect()
    }

    /// The `messages`, with `separator` between each two.
    pub fn join(messages: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        messages.into_iter().reduce(|all, next| all + separator.into() + next).unwrap_or_default()
    }

    /// The same, as the start of a sentence.
    pub(crate) fn capitalised(mut self) -> Self {
        if let Some(Piece::Text(text)) = self.0.first_mut() {
            text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
        }
        self
    }
}

/// Joins format strings, [`Setting`]s and other messages into a [`Message`].
///
/// ```
/// use shapefit::{Setting, message};
///
/// let count = 3;
/// let advice = message!("there are {count} pieces; pick one with ", Setting::Component.to("left"));
/// assert_eq!(advice.to_string(), "there are 3 pieces; pick one with `component: left`");
/// ```
#[macro_export]
macro_rules! message {
    () => { $crate::Message::default() };
    ($text:literal $(, $($rest:tt)*)?) => {
        $crate::Message::from(format!($text)) + $crate::message!($($($rest)*)?)
    };
    ($piece:expr $(, $($rest:tt)*)?) => { $crate::Message::from($piece) + $crate::message!($($($rest)*)?) };
}

impl Add for Message {
    type Output = Self;

    fn add(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Piece::Text(text)])
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Setting> for Message {
    fn from(setting: Setting) -> Self {
        Self(vec![Piece::Setting(setting, None)])
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.spelled(field_spelling))
    }
}
