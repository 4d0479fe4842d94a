//! Level 1 of Davit's C ABI as safe Rust. `davit/abi.h` describes each payload.

use std::any::Any;
use std::ffi::c_void;
use std::mem::size_of;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::ptr;

use crate::json::Json;

pub const ABI_LEVEL: u32 = 1;

pub mod status {
    pub const OK: u32 = 0;
    pub const ERROR: u32 = 1;
    pub const UNSUPPORTED: u32 = 2;
    pub const BAD_REQUEST: u32 = 3;
    pub const BAD_HANDLE: u32 = 4;
    pub const NOT_FOUND: u32 = 5;
    pub const CONFLICT: u32 = 6;
    pub const ALREADY_EXISTS: u32 = 7;
    pub const INVALID: u32 = 8;
    pub const FORBIDDEN: u32 = 9;
    pub const UNDECLARED: u32 = 10;
    pub const NOT_LEADER: u32 = 11;
    pub const CANCELLED: u32 = 12;
    pub const UNAVAILABLE: u32 = 13;
    pub const DRY_RUN: u32 = 14;
    pub const NOT_SYNCED: u32 = 15;
    pub const TOO_LARGE: u32 = 16;
    pub const TERMINAL: u32 = 17;
    pub const PANIC: u32 = 18;
}

pub mod hook {
    pub const MANIFEST: u32 = 1;
    pub const START: u32 = 2;
    pub const LEADING: u32 = 3;
    pub const NOT_LEADING: u32 = 4;
    pub const CHANGE: u32 = 5;
    pub const RECONCILE: u32 = 6;
    pub const STOP: u32 = 7;
}

pub mod op {
    pub const ANSWER: u32 = 1;
    pub const RELEASE: u32 = 2;
    pub const CHECK_CANCELLED: u32 = 3;
    pub const LOG: u32 = 4;
    pub const METRIC: u32 = 5;
    pub const ENQUEUE: u32 = 6;
    pub const CACHE_GET: u32 = 7;
    pub const CACHE_LIST: u32 = 8;
    pub const CACHE_LOOKUP: u32 = 9;
    pub const CACHE_COUNT: u32 = 10;
    pub const GET: u32 = 11;
    pub const LIST: u32 = 12;
    pub const CREATE: u32 = 13;
    pub const UPDATE: u32 = 14;
    pub const PATCH: u32 = 15;
    pub const APPLY: u32 = 16;
    pub const DELETE: u32 = 17;
    pub const EVENT: u32 = 18;
    pub const HTTP: u32 = 19;
}

#[derive(Debug, PartialEq, Eq)]
pub struct Error {
    pub status: u32,
    pub message: String,
}

impl From<String> for Error {
    fn from(message: String) -> Error {
        let status = status::ERROR;
        Error { status, message }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// Turns "no such object" from an error into `None`.
pub fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.status == status::NOT_FOUND => Ok(None),
        other => other.map(Some),
    }
}

/// The host, as one run of a hook sees it. Tests supply their own.
pub trait Host {
    /// Runs one of `op`. The result is its reply, or `Null` if it has none.
    fn invoke(&self, operation: u32, request: &Json) -> Result<Json>;
}

/// One value of the type is one instance of the plugin. Reconciles run on several threads at once.
pub trait Plugin: Sized + Send + Sync {
    fn manifest(request: &Json) -> Result<Json>;

    fn start(host: &dyn Host, request: &Json) -> Result<Self>;

    /// To run again later, invoke `op::ANSWER` with `{"requeueAfterMs": n}` and return `Ok`.
    fn reconcile(&self, host: &dyn Host, request: &Json) -> Result<()>;

    /// Receives `hook::LEADING`, `NOT_LEADING`, `CHANGE`, and any of a later level.
    fn other_hook(&self, _host: &dyn Host, hook: u32, _request: &Json) -> Result<()> {
        Err(Error {
            status: status::UNSUPPORTED,
            message: format!("hook {hook} is not implemented"),
        })
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Bytes {
    data: *const u8,
    size: usize,
}

impl Bytes {
    fn of(text: &str) -> Bytes {
        let (data, size) = (text.as_ptr(), text.len());
        Bytes { data, size }
    }

    /// # Safety
    /// The bytes must still be valid.
    unsafe fn parse(self) -> Result<Json> {
        if self.size == 0 {
            return Ok(Json::Null);
        }
        let bytes = std::slice::from_raw_parts(self.data, self.size);
        Ok(String::from_utf8_lossy(bytes).parse()?)
    }
}

#[repr(C)]
struct Reply {
    size: usize,
    bytes: Bytes,
    id: u64,
}

#[repr(C)]
struct HostTable {
    size: usize,
    abi_level: u32,
    invoke: unsafe extern "C" fn(u64, u32, Bytes, *mut Reply) -> u32,
}

/// Its raw pointers make it neither Send nor Sync, since its handle is for one thread.
#[repr(C)]
struct Call {
    size: usize,
    host: *const HostTable,
    hook: u32,
    handle: u64,
    instance: u64,
    state: *mut c_void,
    request: Bytes,
}

impl Host for Call {
    fn invoke(&self, operation: u32, request: &Json) -> Result<Json> {
        // The host takes an object or nothing.
        let request = match request {
            Json::Null => String::new(),
            other => other.to_string(),
        };
        let mut reply = Reply {
            size: size_of::<Reply>(),
            bytes: Bytes::of(""),
            id: 0,
        };
        // SAFETY: the table lives as long as the process, and the reply is copied before release.
        let (status, value) = unsafe {
            let invoke = (*self.host).invoke;
            let status = invoke(self.handle, operation, Bytes::of(&request), &mut reply);
            let value = reply.bytes.parse();
            if reply.id != 0 {
                invoke(self.handle, op::RELEASE, Bytes::of(""), &mut reply);
            }
            (status, value?)
        };
        if status == status::OK {
            return Ok(value);
        }
        let message = value["message"].as_str().unwrap_or_default().to_string();
        Err(Error { status, message })
    }
}

/// What `davit_plugin_entry` returns.
#[repr(C)]
pub struct Table {
    size: usize,
    abi_level: u32,
    call: unsafe extern "C" fn(*mut Call) -> u32,
}

/// Makes the table of a plugin, as a constant.
pub trait HasTable: Plugin {
    const TABLE: Table = Table {
        size: size_of::<Table>(),
        abi_level: ABI_LEVEL,
        call: border::<Self>,
    };
}

impl<P: Plugin> HasTable for P {}

/// No panic may unwind into the host.
unsafe extern "C" fn border<P: Plugin>(call: *mut Call) -> u32 {
    let call = &mut *call;
    let outcome = catch_unwind(AssertUnwindSafe(|| run_hook::<P>(call)));
    match outcome.unwrap_or_else(|panic| Err(describe(&*panic))) {
        Ok(()) => status::OK,
        // A dry run never sends outbound HTTP writes, so a retry would not help.
        Err(error) if error.status == status::DRY_RUN && call.hook == hook::RECONCILE => status::OK,
        Err(Error { status, message }) => {
            let _ = call.invoke(op::ANSWER, &json!({ "message": message }));
            status
        }
    }
}

/// # Safety
/// `call` must be the host's, whose `state` is from this plugin's START in every later hook.
unsafe fn run_hook<P: Plugin>(call: &mut Call) -> Result<()> {
    let request = call.request.parse()?;
    let instance = call.state.cast::<P>();
    match call.hook {
        hook::MANIFEST => drop(call.invoke(op::ANSWER, &P::manifest(&request)?)?),
        hook::START => call.state = Box::into_raw(Box::new(P::start(call, &request)?)).cast(),
        hook::RECONCILE => (*instance).reconcile(call, &request)?,
        hook::STOP => {
            call.state = ptr::null_mut();
            drop(Box::from_raw(instance));
        }
        other if !instance.is_null() => (*instance).other_hook(call, other, &request)?,
        other => {
            let (status, message) = (status::UNSUPPORTED, format!("hook {other} is unknown"));
            return Err(Error { status, message });
        }
    }
    Ok(())
}

fn describe(panic: &(dyn Any + Send)) -> Error {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let text = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
    Error {
        status: status::PANIC,
        message: text.unwrap_or("a panic without a message").to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::RefCell;

    thread_local!(static ANSWER: RefCell<Json> = const { RefCell::new(Json::Null) });

    unsafe extern "C" fn dry_host(_: u64, operation: u32, request: Bytes, _: *mut Reply) -> u32 {
        let json = request.parse().unwrap();
        if request.size > 0 && json.as_object().is_none() {
            return status::BAD_REQUEST;
        }
        if operation == op::HTTP {
            return status::DRY_RUN;
        }
        ANSWER.with(|answer| answer.replace(json));
        status::OK
    }

    struct Panics;

    impl Plugin for Panics {
        fn manifest(_: &Json) -> Result<Json> {
            panic!("on purpose")
        }
        fn start(_: &dyn Host, _: &Json) -> Result<Self> {
            Ok(Panics)
        }
        fn reconcile(&self, host: &dyn Host, _: &Json) -> Result<()> {
            host.invoke(op::CHECK_CANCELLED, &Json::Null)?;
            host.invoke(op::HTTP, &json!({"method": "POST"})).map(drop)
        }
    }

    fn call_of(hook: u32) -> Call {
        static HOST: HostTable = HostTable {
            size: size_of::<HostTable>(),
            abi_level: ABI_LEVEL,
            invoke: dry_host,
        };
        Call {
            size: size_of::<Call>(),
            host: &HOST,
            hook,
            handle: 1,
            instance: 0,
            state: ptr::null_mut(),
            request: Bytes::of("{}"),
        }
    }

    #[test]
    fn a_reconcile_whose_http_a_dry_run_holds_back_is_done() {
        let mut call = call_of(hook::START);
        for hook in [hook::START, hook::RECONCILE, hook::STOP] {
            call.hook = hook;
            assert_eq!(unsafe { (Panics::TABLE.call)(&mut call) }, status::OK);
        }
    }

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        let mut call = call_of(hook::MANIFEST);

        assert_eq!(unsafe { (Panics::TABLE.call)(&mut call) }, status::PANIC);
        ANSWER.with(|answer| assert_eq!(*answer.borrow(), json!({"message": "on purpose"})));
    }
}
