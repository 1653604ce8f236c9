//! The analyses of a study beyond one trait: a formula, symmetry, classification and partial least squares.

use serde::Serialize;

use super::StatsOptions;
use crate::dataset::{ColumnAs, Dataset, Entry, read_variable};
use crate::stats::{
    Allometry, Anova, Classification, Coarseness, Components, Confounder, Effect, Groups, MirrorImages, Pls,
    Predictor, Question, Resolution, Sampling, Shapes, Symmetry, Transform, Values, Variable,
    anova_allowing_for, classify, fix_poses, matching_symmetry, object_symmetry, pls,
};
use crate::training::{Cases, Model};
use crate::{Error, Progress, Result, Setting, Silent, message};

/// The column that names the matching sides.
const SIDE: &str = "side";

/// The results of those analyses that were asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Morphometrics {
    /// Of the formula.
    pub anova: Option<Anova>,
    /// Of the sides.
    pub symmetry: Option<Symmetry>,
    /// Of the groups.
    pub classification: Option<Classification>,
    /// Of the block of columns.
    pub pls: Option<Pls>,
    /// The regression on size, if that is the trait, a covariate or a term.
    #[serde(skip)]
    pub allometry: Option<Allometry>,
}

impl Morphometrics {
    /// A copy without the residuals, the fitted shapes and the components of symmetry, which can be huge.
    pub fn without_shapes(&self) -> Self {
        Self {
            anova: self.anova.as_ref().map(Anova::without_shapes),
            symmetry: self.symmetry.as_ref().map(Symmetry::without_shapes),
            classification: self.classification.clone(),
            pls: self.pls.clone(),
            allometry: self.allometry.clone(),
        }
    }
}

/// The columns that a study needs.
pub(super) struct Asked {
    pub question: Option<Question>,
    /// One for each predictor of the formula.
    predictors: Vec<Variable>,
    block: Vec<Variable>,
    side: Option<Variable>,
}

impl Asked {
    /// Reads the columns, and says what each was taken for.
    pub fn read(options: &StatsOptions, entries: &[&Entry], progress: &dyn Progress) -> Result<Self> {
        options.check()?;
        let question = options.question(entries, progress)?;
        let predictor = |Predictor { column, transform, .. }: &Predictor| {
            let need = match transform {
                Transform::None => None,
                Transform::Factor => Some(ColumnAs::Groups),
                Transform::Log | Transform::Power(_) => Some(ColumnAs::Number),
            };
            options.variable(entries, column, need, progress)
        };
        let predictors =
            Error::gather(options.formula.iter().flat_map(|own| own.predictors()).map(predictor))?;
        // In a block, numbers are quantities even if they have only two values.
        let of_block = |name: &String| match options.variable(entries, name, None, &Silent)? {
            own if own.groups().is_none() => Ok(own),
            own => options.variable(entries, name, Some(ColumnAs::Number), &Silent).or(Ok(own)),
        };
        let block = Error::gather(options.pls.iter().map(of_block))?;
        let side =
            options.symmetry.then(|| read_variable(entries, SIDE, Some(ColumnAs::Groups)).ok()).flatten();
        Ok(Self { question, predictors, block, side })
    }
}

/// A data set in a model's terms.
pub(super) struct Sample<'a, const D: usize> {
    pub model: &'a Model<D>,
    pub cases: &'a Dataset<D>,
    pub entries: &'a [&'a Entry],
    pub resolutions: Option<&'a [Resolution]>,
    pub coarseness: Option<&'a Coarseness<D>>,
    pub options: &'a StatsOptions<'a>,
    pub progress: &'a dyn Progress,
}

impl<const D: usize> Sample<'_, D> {
    /// Does what is `asked` beside the trait, which is `tested` already. If the `shapes` do not fix their own
    /// orientation, they become those that are turned to fit best.
    #[inline(never)]
    pub fn analyse(
        &self,
        shapes: &mut Shapes<D>,
        asked: &Asked,
        tested: Option<&(Question, Effect)>,
    ) -> Result<Morphometrics> {
        let Self { options, progress, .. } = *self;
        let is_turned = tested.is_some_and(|(_, effect)| effect.confounders.contains(&Confounder::Pose));
        let compares =
            options.formula.is_some() || options.classify || !options.pls.is_empty() || asked.side.is_some();
        if compares && !is_turned && fix_poses(self.model, self.cases, shapes, progress)? {
            progress.remark("The shapes do not fix their own orientation, so each is turned to fit best.");
        }
        let (shapes, mut found) = (&*shapes, Morphometrics::default());
        let mut of_terms = None;
        if let Some(formula) = &options.formula {
            let sampling = of_terms.insert(self.sampling(shapes, &asked.predictors)?);
            let (variables, at) = (&asked.predictors, &options.at);
            found.anova = Some(anova_allowing_for(
                self.coarseness,
                shapes,
                formula,
                variables,
                at,
                sampling,
                progress,
            )?);
        }
        if options.symmetry {
            found.symmetry = Some(self.symmetry(shapes, asked.side.as_ref())?);
        }
        if options.classify {
            let (by, covariates, sampling) = match tested {
                Some((question, _)) => {
                    (question.by.clone(), question.covariates.clone(), self.sampling_of(question))
                }
                None => {
                    let (factors, numbers): (Vec<_>, _) =
                        asked.predictors.iter().cloned().partition(|own| own.groups().is_some());
                    let name = Vec::from_iter(factors.iter().map(|own| &*own.name)).join(":");
                    let name = if name.is_empty() { numbers[0].name.clone() } else { name };
                    let values = Values::Groups(Groups::crossed(&Vec::from_iter(
                        factors.iter().filter_map(Variable::groups),
                    )));
                    if factors.is_empty() {
                        return Err(Error::Invalid(message!(
                            Setting::Classify,
                            " needs groups, and `{name}` is a number"
                        )));
                    }
                    (Variable { name, values }, numbers, of_terms.unwrap_or_default())
                }
            };
            let usual = Components::AtMost(self.model.shape.learned_modes());
            let components = options.modes.map_or(usual, Components::Exactly);
            found.classification = Some(classify(shapes, &by, &covariates, components, &sampling, progress)?);
        }
        if !asked.block.is_empty() {
            found.pls = Some(pls(shapes, &asked.block, &self.sampling(shapes, &asked.block)?, progress)?);
        }
        let of_trait = tested
            .map(|(own, effect)| ([std::slice::from_ref(&own.by), &own.covariates].concat(), &effect.cases));
        let of_formula = found.anova.as_ref().map(|anova| (asked.predictors.clone(), &anova.cases));
        found.allometry = of_formula.into_iter().chain(of_trait).find_map(|(mut variables, cases)| {
            let has_size = variables.extract_if(.., |own| own.values == Values::Size).count() > 0;
            has_size.then(|| Allometry::new(shapes, cases, &variables)).flatten()
        });
        Ok(found)
    }

    fn sampling_of(&self, question: &Question) -> Sampling {
        Sampling {
            subjects: question.subjects.clone(),
            permutations: self.options.permutations,
            seed: self.options.seed,
        }
    }

    /// The subjects for an analysis of these `variables`: those that are named, and those that the shapes show.
    fn sampling(&self, shapes: &Shapes<D>, variables: &[Variable]) -> Result<Sampling> {
        let Self { options, entries, resolutions, progress, .. } = *self;
        // Replicates are sought beside a trait, for which a variable of many groups would be slow.
        let fewest =
            (0..variables.len()).min_by_key(|&at| variables[at].groups().map_or(2, |own| own.names().len()));
        let mut others = variables.to_vec();
        let by = others.remove(fewest.unwrap_or(0));
        let question = options.question_of(by, others, entries, progress);
        let question = Question { level: None, ..question };
        Ok(self.sampling_of(&options.with_replicates(question, entries, shapes, resolutions, progress)?))
    }

    fn symmetry(&self, shapes: &Shapes<D>, side: Option<&Variable>) -> Result<Symmetry> {
        let (scheme, progress) = (self.cases.conventions().scheme, self.progress);
        let is_paired = shapes.mean().is_bare() && !scheme.pairs.is_empty();
        if let Some(side) = side.filter(|_| !is_paired) {
            let question = self.options.question_of(side.clone(), Vec::new(), self.entries, progress);
            return matching_symmetry(shapes, side, &self.sampling_of(&question), progress);
        }
        let images = match (is_paired, shapes.mean().is_bare()) {
            (true, _) => MirrorImages::of_landmarks(shapes, &scheme)?,
            (_, false) => MirrorImages::of_boundaries(self.model, self.cases, shapes, progress)?,
            (_, true) => {
                return Err(Error::Invalid(message!(
                    Setting::Symmetry,
                    " needs the left and right landmarks of one object in ",
                    Setting::Pairs,
                    ", or for matching sides the columns `subject` and `{SIDE}`"
                )));
            }
        };
        // Replicates are sought beside a trait. One with no name stands for none.
        let order = Values::Numbers((0..self.entries.len()).map(|case| Some(case as f64)).collect());
        let order = Variable { name: String::new(), values: order };
        let named =
            self.sampling_of(&self.options.question_of(order.clone(), Vec::new(), self.entries, progress));
        // Cases that only look alike, as those of one species do, must not pass for the error of measurement.
        if (Sample { progress: &Silent, ..*self }).sampling(shapes, &[order])?.subjects != named.subjects {
            progress.remark(message!(
                "Some cases are alike enough to be replicates, but the analysis of symmetry takes each as an \
                 individual. If they are replicates, say whose they are in a column `subject`, or with ",
                Setting::Subject,
                "."
            ));
        }
        object_symmetry(&images, &named, progress)
    }
}
