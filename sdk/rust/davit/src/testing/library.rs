//! The test kit's C interface, `davit/testing/rig_c_api.h`. It is loaded when a test runs, so that a
//! plugin never links it.

use std::ffi::{c_void, CStr, CString};
use std::mem::transmute;
use std::os::raw::{c_char, c_int};
use std::os::unix::ffi::OsStringExt;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::{env, ptr};

use serde_json::Value;

use crate::{Error, Result};

#[link(name = "dl")]
extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *const c_char;
}

const RTLD_NOW: c_int = 2;

type Rig = *mut c_void;
type Callback = unsafe extern "C" fn(*mut c_void, *const c_char) -> *const c_char;
type New = unsafe extern "C" fn() -> Rig;
type Call = unsafe extern "C" fn(Rig, *const c_char) -> *const c_char;
type ServeHttp = unsafe extern "C" fn(Rig, Callback, *mut c_void);
type Free = unsafe extern "C" fn(Rig);

struct Server {
    answer: Box<dyn FnMut(Value) -> Value + Send>,
    last_reply: CString,
}

pub struct Handle {
    rig: Rig,
    call: Call,
    serve_http: ServeHttp,
    free: Free,
    /// The rig has its address until it is freed.
    server: *mut Server,
}

/// The library of the installation that this crate belongs to, or the one under `DAVIT_PREFIX`.
fn library_path() -> PathBuf {
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(4).map(Path::to_path_buf);
    env::var_os("DAVIT_PREFIX")
        .map(PathBuf::from)
        .or(installed)
        .unwrap_or_default()
        .join("lib/libdavit_testkit.so")
}

impl Handle {
    pub fn new() -> Result<Handle> {
        let path = CString::new(library_path().into_os_string().into_vec())?;
        // SAFETY: the library is never closed, and the types above are those of its header.
        unsafe {
            let checked = |pointer: *mut c_void| match pointer.is_null() {
                true => Err(Error::new(format!(
                    "cannot load the test kit: {}",
                    CStr::from_ptr(dlerror()).to_string_lossy()
                ))),
                false => Ok(pointer),
            };
            let library = checked(dlopen(path.as_ptr(), RTLD_NOW))?;
            let symbol = |name: &str| checked(dlsym(library, CString::new(name)?.as_ptr()));
            Ok(Handle {
                call: transmute::<*mut c_void, Call>(symbol("davit_rig_call")?),
                serve_http: transmute::<*mut c_void, ServeHttp>(symbol("davit_rig_serve_http")?),
                free: transmute::<*mut c_void, Free>(symbol("davit_rig_free")?),
                rig: transmute::<*mut c_void, New>(symbol("davit_rig_new")?)(),
                server: ptr::null_mut(),
            })
        }
    }

    pub fn call(&self, request: &Value) -> Result<Value> {
        let request = CString::new(request.to_string())?;
        // SAFETY: the reply lasts until the next call, and a Handle stays on one thread.
        let mut reply: Value = serde_json::from_slice(
            unsafe { CStr::from_ptr((self.call)(self.rig, request.as_ptr())) }.to_bytes(),
        )?;
        match reply["status"].as_u64() {
            Some(status) => Err(Error::from_reply(status as u32, &reply)),
            None => Ok(reply["value"].take()),
        }
    }

    pub fn serve_http(&mut self, answer: Box<dyn FnMut(Value) -> Value + Send>) {
        let server = Box::into_raw(Box::new(Server { answer, last_reply: CString::default() }));
        // SAFETY: once this returns, the rig no longer uses the earlier server.
        unsafe { (self.serve_http)(self.rig, serve, server.cast()) };
        self.replace_server(server);
    }

    fn replace_server(&mut self, server: *mut Server) {
        let earlier = std::mem::replace(&mut self.server, server);
        if !earlier.is_null() {
            // SAFETY: it came from Box::into_raw.
            drop(unsafe { Box::from_raw(earlier) });
        }
    }
}

/// The rig makes one such call at a time. Null tells it that the server failed.
unsafe extern "C" fn serve(server: *mut c_void, request: *const c_char) -> *const c_char {
    let server = &mut *server.cast::<Server>();
    let request = serde_json::from_slice(CStr::from_ptr(request).to_bytes()).unwrap_or_default();
    match catch_unwind(AssertUnwindSafe(|| CString::new((server.answer)(request).to_string()))) {
        Ok(Ok(reply)) => {
            server.last_reply = reply;
            server.last_reply.as_ptr()
        }
        _ => ptr::null(),
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: nothing uses the rig after this.
        unsafe { (self.free)(self.rig) };
        self.replace_server(ptr::null_mut());
    }
}
