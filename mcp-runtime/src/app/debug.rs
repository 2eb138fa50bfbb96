//! `Debug` for the public types that hold handlers, locks or a client's data.

use std::fmt;

macro_rules! opaque {
    ($($(#[$condition:meta])* $name:ident $(<$parameter:ident>)? $(= |$this:ident| $label:expr)?;)*) => {$(
        $(#[$condition])*
        impl$(<$parameter>)? fmt::Debug for $name$(<$parameter>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut shown = f.debug_struct(stringify!($name));
                $(let $this = self; shown.field("name", &$label);)?
                shown.finish_non_exhaustive()
            }
        }
    )*};
}

use crate::testing::TestClient;
use crate::{
    Call, Context, Extension, Group, Handle, Method, Prompt, Question, RateLimit, Resource, Server,
    Tool,
};
#[cfg(feature = "http")]
use crate::{HttpBody, HttpService};

opaque! {
    Call = |call| call.name();
    Extension = |extension| extension.about.name;
    Method = |method| method.about.name;
    Prompt = |prompt| prompt.about.name;
    Resource = |resource| resource.about.name;
    Server = |server| server.identity.name;
    Tool = |tool| tool.about.name;
    Context;
    Group;
    Handle;
    #[cfg(feature = "http")]
    HttpBody;
    #[cfg(feature = "http")]
    HttpService;
    Question<T>;
    RateLimit;
    TestClient;
}
