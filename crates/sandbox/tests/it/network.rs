//! Every server here is one that the test has started on this machine.

use std::io::ErrorKind::WouldBlock;
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use sleuth_sandbox::Backend;
use tempfile::TempDir;

use crate::support::{Run, WORKS, config, gate, serve, under_each_backend};

under_each_backend!(
    the_usual_clients_work_through_the_gate,
    nothing_gets_round_the_gate,
    only_a_cell_that_reaches_the_gate_has_used_the_network,
    without_a_gate_there_is_no_network
);

#[tokio::test]
async fn the_gate_is_used_when_unconfined() {
    the_usual_clients_work_through_the_gate(Backend::None).await;
}

async fn the_usual_clients_work_through_the_gate(backend: Backend) {
    let host = serve(format!("n\n{}", "1\n".repeat(300_000))).await;
    let (sockets, allowed) = (TempDir::new().unwrap(), host.clone());
    let gate = gate(sockets.path(), move |host| host == allowed);
    let run = Run::with(config(backend), Some(&gate)).await;
    let code = format!(
        "import http.client, os, requests, ssl, subprocess, sys, urllib.request
from concurrent.futures import ThreadPoolExecutor
url = 'http://{host}/data.csv'
print(pd.read_csv(url).n.sum(), len(urllib.request.urlopen(url, timeout=60).read()))
print(set(ThreadPoolExecutor(8).map(lambda _: len(requests.get(url).text), range(16))))
child = f'import urllib.request as r; print(r.urlopen({{url!r}}).status)'
subprocess.run([sys.executable, '-c', child])
tunnel = http.client.HTTPConnection(os.environ['https_proxy'].removeprefix('http://'))
tunnel.set_tunnel('{host}')
tunnel.request('GET', '/')
tunnel.getresponse().status, bool(ssl.create_default_context().get_ca_certs())"
    );
    assert_eq!(run.output(&code).await, "300000 600002\n{600002}\n200\n(200, True)");
}

async fn nothing_gets_round_the_gate(backend: Backend) {
    let sockets = TempDir::new().unwrap();
    let run = Run::with(config(backend), Some(&gate(sockets.path(), |_| false))).await;
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (stream_path, datagram_path) = (sockets.path().join("s"), sockets.path().join("d"));
    let stream = UnixListener::bind(&stream_path).unwrap();
    let datagram = UnixDatagram::bind(&datagram_path).unwrap();
    let name = SocketAddr::from_abstract_name(stream_path.to_str().unwrap()).unwrap();
    let nameless = UnixListener::bind_addr(&name).unwrap();
    let (port, udp_port) = (tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
    let code = format!(
        "{WORKS}
import requests
from socket import *
direct = requests.Session()
direct.trust_env = False
works(lambda: socket(type=SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp_port})))
attempts = [
    lambda: direct.get('http://127.0.0.1:{port}', timeout=5),
    lambda: socket().sendto(b'x', MSG_FASTOPEN, ('127.0.0.1', {port})),
    lambda: socket(AF_INET6).connect(('::ffff:127.0.0.1', {port})),
    lambda: socket(AF_UNIX).connect({stream_path:?}),
    lambda: socket(AF_UNIX).connect('\\0' + {stream_path:?}),
    lambda: socketpair(type=SOCK_DGRAM)[0].sendto(b'x', {datagram_path:?}),
]
requests.get('http://127.0.0.1:{port}').status_code, [n for n, f in enumerate(attempts) if works(f)]"
    );
    assert_eq!(run.output(&code).await, "(403, [])");

    tcp.set_nonblocking(true).unwrap();
    udp.set_nonblocking(true).unwrap();
    stream.set_nonblocking(true).unwrap();
    nameless.set_nonblocking(true).unwrap();
    datagram.set_nonblocking(true).unwrap();
    let arrivals = [
        tcp.accept().err(),
        udp.recv(&mut [0]).err(),
        stream.accept().err(),
        nameless.accept().err(),
        datagram.recv(&mut [0]).err(),
    ];
    assert_eq!(arrivals.map(|error| error.map(|error| error.kind())), [Some(WouldBlock); 5]);
}

async fn without_a_gate_there_is_no_network(backend: Backend) {
    let host = serve(String::new()).await;
    let run = Run::new(backend).await;
    let output = run.failure(&format!("import requests\nrequests.get('http://{host}')")).await;
    assert!(output.ends_with("This run has no network."), "{output}");
}

async fn only_a_cell_that_reaches_the_gate_has_used_the_network(backend: Backend) {
    let host = serve("hello".into()).await;
    let (sockets, allowed) = (TempDir::new().unwrap(), host.clone());
    let gate = gate(sockets.path(), move |host| host == allowed);
    let run = Run::with(config(backend), Some(&gate)).await;
    let open = format!(
        "tunnel = http.client.HTTPConnection(os.environ['https_proxy'].removeprefix('http://'))
tunnel.set_tunnel('{host}')
tunnel.connect()"
    );
    for (code, used_network) in [
        ("import http.client, os, socket", false),
        (&open, true),
        ("1 + 1", false),
        ("tunnel.request('GET', '/')\ntunnel.getresponse().read()", true),
        ("2 + 2", false),
    ] {
        let execution = run.run(code).await;
        assert_eq!((execution.failed, execution.used_network), (false, used_network), "{code}");
    }
    let port = host.rsplit_once(':').unwrap().1;
    let direct = run.run(&format!("socket.create_connection(('127.0.0.1', {port}))")).await;
    assert!(direct.output.contains("The sandbox refuses direct connections"), "{direct:?}");
    assert!(!direct.used_network);
}
