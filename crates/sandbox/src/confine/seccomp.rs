//! System-call filters, as classic BPF. Written out here because one filter must mix several
//! errors with a notification, which filter compilers do not offer.

use libc::{c_int, c_long};
use sleuth_agent::Problem;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const REFUSE: u32 = error(libc::EPERM);
/// Callers fall back on an older call.
const ABSENT: u32 = error(libc::ENOSYS);
/// Reports success and does nothing, for calls whose failure would break ordinary code.
const IGNORE: u32 = error(0);

/// Calls from this one on are newer than these rules (it is `fchmodat2`), or are x32 calls.
const FIRST_UNKNOWN: u32 = 452;
const SOCKET_TYPE_MASK: u32 = 0xf;
const ALL_BITS: u32 = u32::MAX;

/// Ways into other processes, and kernel features that data work never needs.
const DANGEROUS: &[c_long] = &[
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_syslog,
];
/// Calls that get round the other rules, or take memory that the supervisor cannot see.
const HIDDEN: &[c_long] = &[
    libc::SYS_clone3,
    libc::SYS_io_uring_setup,
    libc::SYS_memfd_create,
    libc::SYS_memfd_secret,
    libc::SYS_shmget,
    libc::SYS_msgget,
    libc::SYS_semget,
    libc::SYS_mq_open,
];
/// Without a namespace, these reach other programs' objects, processes and file names.
const SHARED: &[c_long] = &[
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_mq_unlink,
    libc::SYS_setpriority,
    libc::SYS_ioprio_set,
    libc::SYS_inotify_add_watch,
    libc::SYS_fanotify_init,
    libc::SYS_bind,
    libc::SYS_listen,
];
/// Landlock does not govern a file's mode, owner, times or attributes.
const METADATA: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];
#[cfg(target_arch = "x86_64")]
const OLD_METADATA: &[c_long] = &[
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_lchown,
    libc::SYS_utime,
    libc::SYS_utimes,
    libc::SYS_futimesat,
];
#[cfg(not(target_arch = "x86_64"))]
const OLD_METADATA: &[c_long] = &[];
/// These take a process first, where 0 is the caller.
const ON_A_PROCESS: &[c_long] = &[
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setattr,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
];
const SIGNALS: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
    libc::SYS_pidfd_send_signal,
];

const fn error(number: c_int) -> u32 {
    libc::SECCOMP_RET_ERRNO | number as u32
}

pub(super) fn within_namespaces() -> Result<Vec<u64>, Problem> {
    let mut filter = Filter::common()?;
    // Other families, such as vsock, are not bound to the network namespace.
    for family in [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6] {
        filter.when(libc::SYS_socket, &[is(0, family)], ALLOW);
    }
    filter.always(&[libc::SYS_socket], REFUSE);
    Ok(filter.finish())
}

pub(super) fn beside_landlock(scopes_signals: bool) -> Result<Vec<u64>, Problem> {
    let mut filter = Filter::common()?;
    filter.always(SHARED, REFUSE);
    filter.always(METADATA, IGNORE);
    filter.always(OLD_METADATA, IGNORE);
    for &call in ON_A_PROCESS {
        filter.when(call, &[is(0, 0)], ALLOW);
    }
    filter.always(ON_A_PROCESS, REFUSE);
    // Other requests can change a file's flags through a descriptor that is open for reading.
    for request in [libc::TCGETS, libc::FIONREAD, libc::FIONBIO, libc::FIOCLEX, libc::FIONCLEX] {
        filter.when(libc::SYS_ioctl, &[is(1, request as c_int)], ALLOW);
    }
    filter.always(&[libc::SYS_ioctl], error(libc::ENOTTY));
    if !scopes_signals {
        const F_SETOWN_EX: c_int = 15;
        filter.always(SIGNALS, REFUSE);
        for command in [libc::F_SETOWN, F_SETOWN_EX] {
            filter.when(libc::SYS_fcntl, &[is(1, command)], REFUSE);
        }
    }

    // A TCP socket may be made, but only the supervisor can connect it, and only to the gate.
    let of_type = |kind: c_int| Test { argument: 1, mask: SOCKET_TYPE_MASK, value: kind as u32 };
    for protocol in [0, libc::IPPROTO_TCP] {
        let tcp = [is(0, libc::AF_INET), of_type(libc::SOCK_STREAM), is(2, protocol)];
        filter.when(libc::SYS_socket, &tcp, ALLOW);
    }
    for kind in [libc::SOCK_STREAM, libc::SOCK_SEQPACKET] {
        filter.when(libc::SYS_socketpair, &[is(0, libc::AF_UNIX), of_type(kind)], ALLOW);
    }
    filter.always(&[libc::SYS_socket, libc::SYS_socketpair], REFUSE);
    filter.always(&[libc::SYS_connect], libc::SECCOMP_RET_USER_NOTIF);
    for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
        filter.when(call, &[has(flags, libc::MSG_FASTOPEN)], REFUSE);
    }
    // The supervisor hands back a Unix socket, which would reject TCP's options.
    filter.when(libc::SYS_setsockopt, &[is(1, libc::IPPROTO_TCP)], IGNORE);
    Ok(filter.finish())
}

/// Holds when the low half of an argument, masked, equals `value`.
#[derive(Clone, Copy)]
struct Test {
    argument: u32,
    mask: u32,
    value: u32,
}

fn is(argument: u32, value: c_int) -> Test {
    Test { argument, mask: ALL_BITS, value: value as u32 }
}

fn has(argument: u32, flag: c_int) -> Test {
    Test { argument, mask: flag as u32, value: flag as u32 }
}

/// Rules in order: the first that matches decides, and a call that none matches is allowed.
struct Filter(Vec<u64>);

impl Filter {
    // Offsets in the kernel's `seccomp_data`.
    const CALL: u32 = 0;
    const ARCHITECTURE: u32 = 4;
    const ARGUMENTS: u32 = 16;

    fn common() -> Result<Self, Problem> {
        let architecture = match std::env::consts::ARCH {
            "x86_64" => 0xc000_003e,
            "aarch64" => 0xc000_00b7,
            other => return Err(Problem::new(format!("there is no seccomp filter for {other}"))),
        };
        let mut filter = Self(Vec::new());
        filter.load(Self::ARCHITECTURE);
        filter.push(libc::BPF_JMP | libc::BPF_JEQ, architecture, 1, 0);
        filter.decide(libc::SECCOMP_RET_KILL_PROCESS);
        filter.load(Self::CALL);
        filter.push(libc::BPF_JMP | libc::BPF_JGE, FIRST_UNKNOWN, 0, 1);
        filter.decide(ABSENT);

        filter.always(DANGEROUS, REFUSE);
        filter.always(HIDDEN, ABSENT);
        filter.when(libc::SYS_clone, &[has(0, libc::CLONE_NEWUSER)], REFUSE);
        // It would fill a disk faster than the supervisor can notice.
        filter.always(&[libc::SYS_fallocate], error(libc::EOPNOTSUPP));
        // The tree stays one process group, which a single signal pauses or kills.
        filter.always(&[libc::SYS_setsid, libc::SYS_setpgid], IGNORE);
        Ok(filter)
    }

    fn always(&mut self, calls: &[c_long], action: u32) {
        calls.iter().for_each(|&call| self.when(call, &[], action));
    }

    fn when(&mut self, call: c_long, tests: &[Test], action: u32) {
        let mut to_next_rule = 3 * tests.len() as u8 + 1;
        self.load(Self::CALL);
        self.push(libc::BPF_JMP | libc::BPF_JEQ, call as u32, 0, to_next_rule);
        for test in tests {
            to_next_rule -= 3;
            self.load(Self::ARGUMENTS + 8 * test.argument);
            self.push(libc::BPF_ALU | libc::BPF_AND, test.mask, 0, 0);
            self.push(libc::BPF_JMP | libc::BPF_JEQ, test.value, 0, to_next_rule);
        }
        self.decide(action);
    }

    fn finish(mut self) -> Vec<u64> {
        self.decide(ALLOW);
        self.0
    }

    fn load(&mut self, offset: u32) {
        self.push(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    }

    fn decide(&mut self, action: u32) {
        self.push(libc::BPF_RET, action, 0, 0);
    }

    /// A `sock_filter`, as a little-endian machine lays it out.
    fn push(&mut self, code: u32, operand: u32, skip_if_true: u8, skip_if_false: u8) {
        let jumps = u64::from(skip_if_true) << 16 | u64::from(skip_if_false) << 24;
        self.0.push(u64::from(code) | jumps | u64::from(operand) << 32);
    }
}
