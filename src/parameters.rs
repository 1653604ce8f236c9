//! The tuned numbers of a stage, each declared beside its reason.

/// Declares a struct and its `Default`, from fields of the form `name: Type = default`.
///
/// Where neither a field nor its struct says what fixed a value, no trial of it is on record.
macro_rules! parameters {
    (
        $(#[$about:meta])*
        $visibility:vis struct $name:ident $(<const $dimension:ident: usize>)? {
            $($(#[$doc:meta])* $field:ident: $type:ty = $default:expr,)*
        }
    ) => {
        $(#[$about])*
        #[derive(Clone, Copy)]
        $visibility struct $name $(<const $dimension: usize>)? {
            $($(#[$doc])* pub $field: $type,)*
        }

        impl $(<const $dimension: usize>)? Default for $name $(<$dimension>)? {
            #[inline(always)]
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }
    };
}

pub(crate) use parameters;
