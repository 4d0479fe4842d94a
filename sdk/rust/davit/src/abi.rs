//! The C ABI, which `davit/abi.h` describes.

use std::any::Any;
use std::ffi::c_void;
use std::mem::size_of;
use std::panic::{catch_unwind, AssertUnwindSafe};

use serde_json::{json, Value};

use crate::error::{Error, ErrorKind, Result};
use crate::instance::{self, Identity, Instance, Plugin};

pub mod hook {
    pub const MANIFEST: u32 = 1;
    pub const START: u32 = 2;
    pub const LEADING: u32 = 3;
    pub const NOT_LEADING: u32 = 4;
    pub const CHANGE: u32 = 5;
    pub const RECONCILE: u32 = 6;
    pub const STOP: u32 = 7;
    pub const TASK: u32 = 8;
    pub const READY: u32 = 9;
    pub const WEBHOOK: u32 = 10;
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
    pub const ADD_WATCH: u32 = 20;
    pub const REMOVE_WATCH: u32 = 21;
    pub const WATCH_STATUS: u32 = 22;
    pub const DISCOVER: u32 = 23;
    pub const DELETE_COLLECTION: u32 = 24;
    pub const NOW: u32 = 25;
    pub const SLEEP: u32 = 26;
}

const OK: u32 = 0;
pub const PARTIAL_MARK: &str = "davit.dev/partial";

#[repr(C)]
#[derive(Clone, Copy)]
struct Bytes {
    data: *const u8,
    size: usize,
}

impl Bytes {
    fn of(text: &str) -> Bytes {
        Bytes { data: text.as_ptr(), size: text.len() }
    }

    /// # Safety
    /// The bytes must still be valid.
    unsafe fn parse(self) -> Result<Value> {
        if self.size == 0 {
            return Ok(Value::Null);
        }
        Ok(serde_json::from_slice(std::slice::from_raw_parts(self.data, self.size))?)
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

#[repr(C)]
struct Call {
    size: usize,
    host: &'static HostTable,
    hook: u32,
    handle: u64,
    instance: u64,
    state: *mut c_void,
    request: Bytes,
}

/// Runs operations on one handle. The host refuses a handle that is stale or of another thread.
#[derive(Clone, Copy)]
pub struct Link {
    host: &'static HostTable,
    pub handle: u64,
}

impl Link {
    pub fn has_level_two(self) -> bool {
        self.host.abi_level >= 2
    }

    /// An older host would ignore what it does not know, and so might store a dry run.
    pub fn require_level_two(self, feature: &str) -> Result<()> {
        if self.has_level_two() {
            return Ok(());
        }
        Err(Error::new(format!("{feature} needs ABI level 2, but this host has level 1; upgrade Davit")))
    }

    pub fn call(self, operation: u32, request: &Value) -> Result<Value> {
        if operation >= op::ADD_WATCH {
            self.require_level_two("this call")?;
        }
        let request = request.to_string();
        let mut reply = Reply { size: size_of::<Reply>(), bytes: Bytes::of(""), id: 0 };
        // SAFETY: the request outlives the call, and the reply is read before it is released.
        let (status, value) = unsafe {
            let status = (self.host.invoke)(self.handle, operation, Bytes::of(&request), &mut reply);
            let value = reply.bytes.parse();
            if reply.id != 0 {
                (self.host.invoke)(self.handle, op::RELEASE, Bytes::of(""), &mut reply);
            }
            (status, value?)
        };
        if status == OK {
            Ok(value)
        } else {
            Err(Error::from_reply(status, &value))
        }
    }
}

/// What `davit_plugin_entry` returns.
#[repr(C)]
pub struct Table {
    size: usize,
    abi_level: u32,
    call: unsafe extern "C" fn(*mut Call) -> u32,
}

/// Makes a plugin's table, as a constant.
pub trait HasTable: Plugin + Identity {
    /// Its level is 1. The manifest claims level 2 if the plugin needs it.
    const TABLE: Table = Table { size: size_of::<Table>(), abi_level: 1, call: border::<Self> };
}

impl<P: Plugin + Identity> HasTable for P {}

/// No panic may unwind into the host.
unsafe extern "C" fn border<P: Plugin + Identity>(call: *mut Call) -> u32 {
    let call = &mut *call;
    let link = Link { host: call.host, handle: call.handle };
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let answer = run_hook::<P>(call, link)?;
        if !answer.is_null() {
            link.call(op::ANSWER, &answer)?;
        }
        Ok(())
    }));
    match outcome.unwrap_or_else(|panic| Err(describe(&*panic))) {
        Ok(()) => OK,
        // A dry run never sends outbound HTTP writes, so a retry would not help.
        Err(error) if error.kind() == ErrorKind::DryRun && call.hook == hook::RECONCILE => OK,
        Err(error) => {
            let _ = link.call(op::ANSWER, &json!({"message": error.to_string(), "path": error.setting()}));
            // Before an instance runs, the host takes Invalid for a mistake in the settings.
            let misleading =
                call.hook <= hook::START && error.kind() == ErrorKind::Invalid && error.setting().is_none();
            if misleading {
                ErrorKind::Other.status()
            } else {
                error.kind().status()
            }
        }
    }
}

/// # Safety
/// `call` must be the host's, whose `state` is from this plugin's START in every later hook.
unsafe fn run_hook<P: Plugin + Identity>(call: &mut Call, link: Link) -> Result<Value> {
    let request = call.request.parse()?;
    let state = call.state.cast::<Instance<P>>();
    match call.hook {
        hook::MANIFEST => return instance::manifest::<P>(link, &request),
        hook::START => {
            let started = Instance::<P>::start(link, call.instance, &request)?;
            call.state = Box::into_raw(Box::new(started)).cast();
        }
        hook::STOP => Box::from_raw(state).stop(link),
        hook::LEADING..=hook::WEBHOOK => return (*state).run(call.hook, link, request),
        _ => return Err(Error::of(ErrorKind::Unsupported, "this hook is unknown")),
    }
    Ok(Value::Null)
}

fn describe(panic: &(dyn Any + Send)) -> Error {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let text = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
    Error::of(ErrorKind::Panic, text.unwrap_or("a panic without a message"))
}
