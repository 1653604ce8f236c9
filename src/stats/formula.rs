//! Model formulae in the notation of R (Wilkinson and Rogers 1973), such as `size + species * site`.

use std::collections::BTreeSet;
use std::str::FromStr;

use crate::io::table::column_name;
use crate::{Error, Result};

/// No formula is longer, which also bounds how deep its brackets go.
const LONGEST: usize = 1000;
/// Six variables with all their interactions are 63.
const MOST_TERMS: usize = 64;
const OPERATORS: [char; 10] = ['+', '-', '*', '/', ':', '^', '(', ')', '~', ','];

/// What is done to a column before it enters the model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transform {
    /// Nothing.
    None,
    /// `log(x)`.
    Log,
    /// `I(x^2)`, or `sqrt(x)`.
    Power(f64),
    /// `factor(x)`: its numbers are the names of groups.
    Factor,
}

/// A column as it stands in a formula.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictor {
    /// As it was written.
    pub label: String,
    /// The column's name.
    pub column: String,
    /// What is done to it.
    pub transform: Transform,
}

/// The terms of a linear model. The mean is always fitted.
///
/// ```
/// let formula: shapefit::stats::Formula = "species * site + log(size)".parse()?;
/// assert_eq!(formula.labels(), ["species", "site", "log(size)", "species:site"]);
/// # Ok::<(), shapefit::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    pub(super) predictors: Vec<Predictor>,
    /// The predictors of each term. Main effects come first, then the interactions of two, and so on.
    pub(super) terms: Vec<Vec<usize>>,
}

impl Formula {
    /// What its terms are made of.
    pub fn predictors(&self) -> &[Predictor] {
        &self.predictors
    }

    /// The names of its terms, in the order that they are fitted.
    pub fn labels(&self) -> Vec<String> {
        let label =
            |term: &Vec<usize>| Vec::from_iter(term.iter().map(|&at| &*self.predictors[at].label)).join(":");
        self.terms.iter().map(label).collect()
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() > LONGEST {
            return Err(Error::invalid(format!("a formula can have at most {LONGEST} characters")));
        }
        // The response is always the shape, whatever it is called.
        let mut parser =
            Parser { rest: text.split_once('~').map_or(text, |sides| sides.1), predictors: Vec::new() };
        let terms = parser.sum().and_then(|terms| match (parser.rest.trim(), terms.is_empty()) {
            ("", false) => Ok(terms),
            ("", true) => Err("it has no terms".to_owned()),
            (rest, _) => {
                Err(format!("\"{rest}\" cannot follow what is before it; join terms with +, * or :"))
            }
        });
        let mut terms =
            terms.map_err(|cause| Error::invalid(format!("in the formula \"{text}\", {cause}")))?;
        terms.sort_by_key(Term::len);
        let used = Vec::from_iter(terms.iter().flatten().copied().collect::<Term>());
        Ok(Self {
            terms: terms
                .iter()
                .map(|term| term.iter().map(|at| used.partition_point(|own| own < at)).collect())
                .collect(),
            predictors: used.iter().map(|&at| parser.predictors[at].clone()).collect(),
        })
    }
}

type Term = BTreeSet<usize>;
type Parsed<T = Vec<Term>> = std::result::Result<T, String>;

/// The distinct ones of some `terms`, in order.
fn distinct(terms: impl IntoIterator<Item = Term>) -> Parsed {
    let mut seen = BTreeSet::new();
    let all = Vec::from_iter(terms.into_iter().filter(|term| seen.insert(term.clone())));
    if all.len() <= MOST_TERMS { Ok(all) } else { Err(format!("there are more than {MOST_TERMS} terms")) }
}

fn interactions(left: &[Term], right: &[Term]) -> Vec<Term> {
    left.iter().flat_map(|a| right.iter().map(move |b| a | b)).collect()
}

fn crossed(left: &[Term], right: &[Term]) -> Parsed {
    distinct([left, right, &interactions(left, right)].concat())
}

struct Parser<'a> {
    rest: &'a str,
    predictors: Vec<Predictor>,
}

impl<'a> Parser<'a> {
    fn takes(&mut self, operator: char) -> bool {
        self.rest.trim_start().strip_prefix(operator).map(|rest| self.rest = rest).is_some()
    }

    fn needs(&mut self, operator: char) -> Parsed<()> {
        if self.takes(operator) { Ok(()) } else { Err(format!("a {operator} is missing {}", self.place())) }
    }

    fn place(&self) -> String {
        if self.rest.trim().is_empty() {
            "at the end".into()
        } else {
            format!("before \"{}\"", self.rest.trim())
        }
    }

    fn sum(&mut self) -> Parsed {
        let mut terms = self.product()?;
        loop {
            if self.takes('+') {
                terms = distinct([terms, self.product()?].concat())?;
            } else if self.takes('-') {
                let dropped = self.product()?;
                if !dropped.iter().any(|term| terms.contains(term)) {
                    let advice = "the mean is always fitted, and a name with a hyphen goes in `backticks`";
                    return Err(format!("a - takes away no term; {advice}"));
                }
                terms.retain(|term| !dropped.contains(term));
            } else {
                return Ok(terms);
            }
        }
    }

    fn product(&mut self) -> Parsed {
        let mut terms = self.interaction()?;
        loop {
            if self.takes('*') {
                terms = crossed(&terms, &self.interaction()?)?;
            } else if self.takes('/') {
                let outer = [terms.iter().flatten().copied().collect()];
                terms = distinct([terms, interactions(&outer, &self.interaction()?)].concat())?;
            } else {
                return Ok(terms);
            }
        }
    }

    fn interaction(&mut self) -> Parsed {
        let mut terms = self.power()?;
        while self.takes(':') {
            terms = distinct(interactions(&terms, &self.power()?))?;
        }
        Ok(terms)
    }

    fn power(&mut self) -> Parsed {
        let terms = self.atom()?;
        if !self.takes('^') {
            return Ok(terms);
        }
        match self.name()?.parse::<usize>() {
            // R would silently read this as the term itself.
            _ if terms.len() == 1 => Err("^ crosses several terms; for a square, write I(x^2)".into()),
            Ok(order @ 1..) => {
                (1..order.min(terms.len())).try_fold(terms.clone(), |all, _| crossed(&all, &terms))
            }
            _ => Err("a whole number must follow ^".into()),
        }
    }

    fn name(&mut self) -> Parsed<&'a str> {
        let is_quoted = self.takes('`');
        let end = if is_quoted { self.rest.find('`') } else { self.rest.find(OPERATORS) };
        let (name, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        if is_quoted {
            self.needs('`')?;
        }
        if name.trim().is_empty() {
            Err(format!("a name is missing {}", self.place()))
        } else {
            Ok(name.trim())
        }
    }

    fn atom(&mut self) -> Parsed {
        if self.takes('(') {
            let terms = self.sum()?;
            return self.needs(')').map(|()| terms);
        }
        let (start, name) = (self.rest, self.name()?);
        let (column, transform) = match name {
            _ if self.takes('(') => self.call(name)?,
            "1" => return Ok(Vec::new()),
            "0" => return Err("0 is no term, as the mean is always fitted".into()),
            _ => (name, Transform::None),
        };
        let (label, column) =
            (start[..start.len() - self.rest.len()].trim().replace('`', ""), column_name(column));
        let known = self.predictors.iter().position(|own| own.column == column && own.transform == transform);
        let place = known.unwrap_or_else(|| {
            self.predictors.push(Predictor { label, column, transform });
            self.predictors.len() - 1
        });
        Ok(vec![Term::from([place])])
    }

    /// The column and the transform of a `function`, after its opening bracket.
    fn call(&mut self, function: &str) -> Parsed<(&'a str, Transform)> {
        let column = self.name()?;
        let transform = match function {
            // The base changes no sum of squares and no fitted shape.
            "log" | "log2" | "log10" => Transform::Log,
            "sqrt" => Transform::Power(0.5),
            "factor" | "as.factor" => Transform::Factor,
            "I" => {
                self.needs('^')?;
                Transform::Power(self.name()?.parse().map_err(|_| "a number must follow ^")?)
            }
            _ => {
                return Err(format!(
                    "{function}() is not known; there are log(x), sqrt(x), I(x^2) and factor(x)"
                ));
            }
        };
        self.needs(')').map(|()| (column, transform))
    }
}
