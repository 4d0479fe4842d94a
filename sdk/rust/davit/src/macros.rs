/// Exports a [`Plugin`](crate::Plugin), with the name, version and description in `Cargo.toml`. Write it
/// once in a crate whose type is `cdylib`.
#[macro_export]
macro_rules! export_plugin {
    ($plugin:ty) => {
        impl $crate::internal::Identity for $plugin {
            const NAME: &'static str = env!("CARGO_PKG_NAME");
            const VERSION: &'static str = env!("CARGO_PKG_VERSION");
            const DESCRIPTION: &'static str = env!("CARGO_PKG_DESCRIPTION");
        }

        /// The host calls this when it has loaded the file.
        #[no_mangle]
        pub extern "C" fn davit_plugin_entry(_host_abi_level: u32) -> &'static $crate::internal::Table {
            &<$plugin as $crate::internal::HasTable>::TABLE
        }
    };
}

/// Declares a struct of settings, with its schema. A field with no default is required, unless it
/// is an `Option`. In the config file, names are in camelCase.
///
/// ```
/// davit::settings! {
///     pub struct Settings {
///         /// The image to run.
///         image: String,
///         /// How often to look.
///         poll_period: davit::Duration = davit::Duration::from_secs(300),
///     }
/// }
/// ```
#[macro_export]
macro_rules! settings {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident {
        $($(#[doc = $doc:literal])* $field_visibility:vis $field:ident: $type:ty $(= $default:expr)?),* $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, $crate::serde::Deserialize, $crate::serde::Serialize)]
        #[serde(crate = "davit::serde", rename_all = "camelCase")]
        $visibility struct $name {
            $($(#[doc = $doc])* $field_visibility $field: $type),*
        }

        impl $crate::Setting for $name {
            fn schema() -> $crate::Value {
                let mut schema = $crate::json!({"type": "object"});
                $($crate::internal::add_property::<$type>(&mut schema, stringify!($field), concat!($($doc),*), None$(.or(Some($default)))?);)*
                schema
            }
        }
    };
}

/// For generated code: an enum whose values are strings. One that a newer server has added is
/// `Unrecognized`, and survives a write.
#[macro_export]
macro_rules! string_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($variant,)*
            /// A value that the schema did not have.
            Unrecognized(String),
        }

        impl $name {
            /// As it is in JSON.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Unrecognized(text) => text,
                }
            }
        }

        impl $crate::serde::Serialize for $name {
            fn serialize<S: $crate::serde::Serializer>(&self, serializer: S) -> ::std::result::Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> $crate::serde::Deserialize<'de> for $name {
            fn deserialize<D: $crate::serde::Deserializer<'de>>(deserializer: D) -> ::std::result::Result<Self, D::Error> {
                let text = <String as $crate::serde::Deserialize>::deserialize(deserializer)?;
                ::std::result::Result::Ok(match text.as_str() {
                    $($text => Self::$variant,)*
                    _ => Self::Unrecognized(text),
                })
            }
        }
    };
}

/// For generated code: two methods for each field that is a struct, a list or a map.
#[macro_export]
macro_rules! accessors {
    ($name:ident: $($field:ident, $edit:ident: $type:ty;)*) => {
        impl $name {$(
            /// The field, or an empty value if it is absent.
            pub fn $field(&self) -> &$type {
                self.$field.as_ref().unwrap_or_else(|| $crate::internal::empty())
            }

            /// The field, to change it. If it is absent, it becomes present and empty.
            pub fn $edit(&mut self) -> &mut $type {
                self.$field.get_or_insert_with(Default::default)
            }
        )*}
    };
}
