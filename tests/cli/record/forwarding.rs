//! Recording: the call is never harmed, the log is always valid, and credentials stay out of it.

use std::fs;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::{Arc, Barrier, mpsc};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::harness::{
    HttpMessage, MockUpstream, Session, connect, read_until, respond, send, send_chunk,
    start_stream,
};
use super::{entries, post};

const REQUEST: &str = "{\n  \"model\": \"claude-sonnet-4-6\", \"temperature\": 1.50,\n  \"messages\": [{\"role\": \"user\", \"content\": \"Z\\u00fcrich\"}]}";
const RESPONSE: &str =
    r#"{"type":"message","content":[],"usage":{"input_tokens":9,"output_tokens":2}}"#;
const EVENT: &str = "data: {\"type\":\"ping\"}\n\n";

fn answering(
    status: u16,
    headers: &'static str,
    body: impl AsRef<[u8]> + Send + Sync + 'static,
) -> MockUpstream {
    MockUpstream::start(move |_, socket| respond(socket, status, headers, body.as_ref()))
}

/// Sends one event, and then nothing more.
fn stalling() -> MockUpstream {
    MockUpstream::start(|_, socket| {
        start_stream(socket);
        send_chunk(socket, EVENT);
    })
}

fn record(upstream: &MockUpstream) -> (TempDir, Session) {
    let folder = TempDir::new().unwrap();
    let session = Session::start(&mut Session::command(folder.path(), upstream, &[]));
    (folder, session)
}

fn logged(folder: &TempDir) -> Vec<Value> {
    entries(&folder.path().join("calls.jsonl"))
}

#[test]
fn an_empty_response_that_claims_a_length_is_passed_on() {
    let upstream = answering(204, "", RESPONSE);
    let (_folder, session) = record(&upstream);
    let response = post(&session.messages_url(), "", REQUEST);
    assert_eq!((response.second_word(), response.header("content-length")), ("204", None));
    assert!(!session.finish(0).1.contains("panicked"));
}

#[test]
fn passes_bodies_headers_and_the_exit_status_through_unchanged() {
    let upstream = answering(200, "request-id: req_1\r\n", RESPONSE);
    let (folder, session) = record(&upstream);
    let url = session.messages_url() + "?beta=true";
    let response = post(&url, "x-api-key: made-up-key\r\nanthropic-beta: one\r\n", REQUEST);
    assert_eq!(session.finish(7), (7, "Recorded 1 call in calls.jsonl.\n".into()));

    assert_eq!(
        (response.text().as_str(), response.header("request-id")),
        (RESPONSE, Some("req_1"))
    );
    let request = upstream.requests.lock().unwrap().remove(0);
    assert_eq!(
        (request.second_word(), request.text().as_str()),
        ("/v1/messages?beta=true", REQUEST)
    );
    assert_eq!(request.header("x-api-key"), Some("made-up-key"));
    assert_eq!(request.header("host"), upstream.url.strip_prefix("http://"));

    let entry = logged(&folder).remove(0);
    assert_eq!(entry["url"], format!("{}/v1/messages", upstream.url));
    assert_eq!(
        (&entry["status"], &entry["headers"]),
        (&json!(200), &json!({"anthropic-beta": "one"}))
    );
    let text = fs::read_to_string(folder.path().join("calls.jsonl")).unwrap();
    assert!(text.contains(&REQUEST.replace('\n', "")) && text.contains(RESPONSE), "{text}");
}

#[test]
fn logs_only_the_framework_from_the_user_agent() {
    let upstream = answering(200, "", RESPONSE);
    let (folder, session) = record(&upstream);
    for agent in ["Anthropic/Python 2.25 strands-agents/1.72 (my-laptop)", "my-tool/1.0"] {
        post(&session.messages_url(), &format!("user-agent: {agent}\r\n"), REQUEST);
    }
    session.finish(0);
    let headers = Vec::from_iter(logged(&folder).into_iter().map(|it| it["headers"].clone()));
    assert_eq!(headers, [json!({"user-agent": "strands-agents/1.72"}), json!({})]);
}

#[test]
fn logs_compressed_responses_as_json_and_forwards_them_compressed() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(RESPONSE.as_bytes()).unwrap();
    // Brotli can store bytes as they are, between a header with their length and an end mark.
    let header = ((RESPONSE.len() as u32 - 1) << 4 | 1 << 20).to_le_bytes();
    for (encoding, body) in [
        ("content-encoding: gzip\r\n", gzip.finish().unwrap()),
        ("content-encoding: zstd\r\n", zstd::encode_all(RESPONSE.as_bytes(), 1).unwrap()),
        ("content-encoding: br\r\n", [&header[..3], RESPONSE.as_bytes(), &[3]].concat()),
    ] {
        let (folder, session) = record(&answering(200, encoding, body.clone()));
        assert_eq!(post(&session.messages_url(), "", REQUEST).body, body);
        assert_eq!(session.finish(0).0, 0);
        assert_eq!(logged(&folder)[0]["response"]["usage"]["input_tokens"], 9, "{encoding}");
    }
}

#[test]
fn streams_run_at_the_same_time_and_no_chunk_is_held_back() {
    const STREAMS: usize = 50;
    // No stream ends until the client has seen the first event of every one.
    let all_seen = Arc::new(Barrier::new(STREAMS + 1));
    let barrier = all_seen.clone();
    let (folder, session) = record(&MockUpstream::start(move |_, socket| {
        start_stream(socket);
        send_chunk(socket, EVENT);
        barrier.wait();
        ["data: [DONE]\n\n", ""].iter().for_each(|chunk| send_chunk(socket, chunk));
    }));
    let mut streams = [(); STREAMS].map(|()| send(&session.messages_url(), "", REQUEST));
    streams.iter_mut().for_each(|stream| read_until(stream, "ping"));
    all_seen.wait();
    streams.iter_mut().for_each(|stream| read_until(stream, "[DONE]"));
    session.finish(0);
    let responses: Vec<_> = logged(&folder).iter().map(|entry| entry["response"].clone()).collect();
    assert_eq!(responses, vec![json!(format!("{EVENT}data: [DONE]\n\n")); STREAMS]);
}

#[test]
fn an_upstream_error_is_passed_on_and_logged_but_not_retried() {
    let overloaded = answering(529, "", r#"{"type":"error"}"#);
    let hanging_up = MockUpstream::start(|_, socket| socket.shutdown(Shutdown::Both).unwrap());
    for (upstream, status) in [(overloaded, 529), (hanging_up, 502)] {
        let (folder, session) = record(&upstream);
        assert_eq!(post(&session.messages_url(), "", REQUEST).second_word(), status.to_string());
        let (exit_status, stderr) = session.finish(0);
        assert!(exit_status == 0 && stderr.contains(&format!("failed with {status}")), "{stderr}");
        assert_eq!(upstream.requests.lock().unwrap().len(), 1);
        assert_eq!(logged(&folder)[0]["status"], status);
    }
}

#[test]
fn a_stream_that_the_upstream_cuts_off_is_cut_off_for_the_client_too() {
    let (folder, session) = record(&MockUpstream::start(|_, socket| {
        start_stream(socket);
        send_chunk(socket, EVENT);
        socket.shutdown(Shutdown::Both).unwrap();
    }));
    let (mut connection, request) = connect(&session.messages_url(), "HTTP/1.1", "", REQUEST);
    connection.get_mut().write_all(request.as_bytes()).unwrap();
    let chunks = HttpMessage::read(&mut connection).unwrap().text();
    assert!(chunks.ends_with(&format!("{EVENT}\r\n")), "{chunks:?}");
    session.finish(0);
    assert_eq!(logged(&folder)[0]["response"], EVENT);
}

#[test]
fn a_json_response_that_is_cut_off_leaves_a_log_that_can_be_read() {
    let (folder, session) = record(&MockUpstream::start(|_, socket| {
        socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 90\r\n\r\n{\"content\": [").unwrap();
        socket.shutdown(Shutdown::Both).unwrap();
    }));
    let (mut connection, request) = connect(&session.messages_url(), "HTTP/1.1", "", REQUEST);
    connection.get_mut().write_all(request.as_bytes()).unwrap();
    _ = connection.read_to_end(&mut Vec::new());
    session.finish(0);
    let log = folder.path().join("calls.jsonl");
    let calls = crate::run::ctxlint(&["calls", log.to_str().unwrap()]).output().unwrap();
    assert_eq!((calls.status.code(), logged(&folder).len()), (Some(0), 1));
}

#[test]
fn a_client_that_leaves_also_ends_the_upstream_call() {
    let (closed, was_closed) = mpsc::channel();
    let (folder, session) = record(&MockUpstream::start(move |_, socket| {
        start_stream(socket);
        send_chunk(socket, EVENT);
        closed.send(socket.read(&mut [0]).unwrap_or(0)).unwrap();
    }));
    read_until(&mut send(&session.messages_url(), "", REQUEST), "ping");
    assert_eq!(was_closed.recv_timeout(std::time::Duration::from_secs(60)), Ok(0));
    session.finish(0);
    assert_eq!(logged(&folder)[0]["response"], EVENT);
}

#[test]
fn a_signal_reaches_the_command_and_the_call_in_progress_is_logged() {
    let (folder, mut session) = record(&stalling());
    let mut stream = send(&session.messages_url(), "", REQUEST);
    read_until(&mut stream, "ping");
    let kill = format!("kill -TERM {}", session.process.id());
    assert!(Command::new("/bin/sh").args(["-c", &kill]).status().unwrap().success());
    // Waiting would close stdin, and so end the command in another way.
    let _stdin = session.process.stdin.take();
    assert_eq!(session.process.wait().unwrap().code(), Some(128 + 15));
    assert_eq!(logged(&folder)[0]["response"], EVENT);
}

#[test]
fn no_credential_is_written_or_printed_and_only_the_owner_can_read_the_log() {
    let upstream = MockUpstream::start(|request, socket| match request.header("x-refuse") {
        Some(_) => respond(socket, 401, "", br#"{"error": "Bad key made-up-he***"}"#),
        None => respond(socket, 400, "", json!({"error": request.head}).to_string().as_bytes()),
    });
    let folder = TempDir::new().unwrap();
    let log = folder.path().join("calls.jsonl");
    fs::write(&log, "an older log that everyone can read\n").unwrap();
    let mut command = Session::command(folder.path(), &upstream, &[]);
    let session = Session::start(command.env("OPENAI_API_KEY", "made-up-in-environment"));
    let body = json!({
        "model": "claude-sonnet-4-6",
        "messages": [{"role": "user", "content": "OPENAI_API_KEY=made-up-in-environment"}],
        "mcp_servers": [{"authorization_token": "made-up-for-mcp"}],
    });
    let url = session.messages_url() + "?key=made-up-in-query";
    for headers in ["authorization: Bearer made-up-header\r\n", "x-refuse: yes\r\n"] {
        post(&url, headers, &body.to_string());
    }
    let (_, stderr) = session.finish(0);
    let text = fs::read_to_string(&log).unwrap() + &stderr;
    assert!(!text.contains("made-up"), "{text}");
    assert_eq!(logged(&folder).len(), 2);
    assert_eq!(log.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_request_without_the_secret_prefix_is_not_forwarded() {
    let upstream = answering(200, "", RESPONSE);
    let (_folder, session) = record(&upstream);
    let base = &session.environment["ANTHROPIC_BASE_URL"];
    let [_, secret, origin] = base.rsplitn(3, '/').collect::<Vec<_>>()[..] else { panic!() };
    for prefix in [String::new(), format!("/{}/0", "0".repeat(32)), format!("/{secret}/99")] {
        assert_eq!(
            post(&format!("{origin}{prefix}/v1/messages"), "", REQUEST).second_word(),
            "404"
        );
    }
    let (status, stderr) = session.finish(0);
    assert!(status == 0 && stderr.contains("No model call reached ctxlint"), "{stderr}");
    assert!(upstream.requests.lock().unwrap().is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_does_not_fail_the_call_but_gives_status_2() {
    let (folder, upstream) = (TempDir::new().unwrap(), answering(200, "", RESPONSE));
    let mut command = Session::command(folder.path(), &upstream, &["--output", "/dev/full"]);
    let session = Session::start(&mut command);
    assert_eq!(post(&session.messages_url(), "", REQUEST).text(), RESPONSE);
    let (status, stderr) = session.finish(0);
    assert!(status == 2 && stderr.contains("could not be written to /dev/full"), "{stderr}");
}

#[test]
fn redirects_and_keeps_the_variables_that_flags_name() {
    let (folder, upstream) = (TempDir::new().unwrap(), answering(200, "", RESPONSE));
    let redirect = format!("ROUTER_BASE_URL={}/api/v1", upstream.url);
    let flags = ["--upstream", &redirect, "--keep", "OPENAI_BASE_URL"];
    let session = Session::start(&mut Session::command(folder.path(), &upstream, &flags));
    assert_eq!(session.environment["OPENAI_BASE_URL"], upstream.url);
    post(&format!("{}/chat/completions", session.environment["ROUTER_BASE_URL"]), "", REQUEST);
    session.finish(0);
    assert_eq!(logged(&folder)[0]["url"], format!("{}/api/v1/chat/completions", upstream.url));
}

#[test]
fn forwards_through_the_systems_proxy_and_tells_the_command_not_to() {
    let (upstream, proxy) = (answering(500, "", ""), answering(200, "", RESPONSE));
    let folder = TempDir::new().unwrap();
    let mut command = Session::command(folder.path(), &upstream, &[]);
    let session = Session::start(command.env("HTTP_PROXY", &proxy.url).env("NO_PROXY", "a.test"));
    assert_eq!(session.environment["no_proxy"], "a.test,127.0.0.1");
    assert_eq!(post(&session.messages_url(), "", REQUEST).text(), RESPONSE);
    session.finish(0);
    let request = proxy.requests.lock().unwrap().remove(0);
    assert_eq!(request.second_word(), format!("{}/v1/messages", upstream.url));
}

#[test]
fn a_redirect_leads_back_through_the_proxy() {
    let (folder, session) = record(&answering(307, "location: /v2/messages\r\n", ""));
    let expected = format!("{}/v2/messages", session.environment["ANTHROPIC_BASE_URL"]);
    assert_eq!(post(&session.messages_url(), "", REQUEST).header("location"), Some(&*expected));
    session.finish(0);
    assert!(logged(&folder).is_empty());
}

#[test]
fn a_websocket_works_but_is_reported_as_missing_from_the_log() {
    const UPGRADE: &str = "connection: upgrade\r\nupgrade: websocket\r\n";
    let (_folder, session) = record(&MockUpstream::start(|_, socket| {
        write!(socket, "HTTP/1.1 101 Switching Protocols\r\n{UPGRADE}\r\n").unwrap();
        let _ = std::io::copy(&mut socket.try_clone().unwrap(), socket);
    }));
    let (mut connection, request) = connect(&session.messages_url(), "HTTP/1.1", UPGRADE, "");
    connection.get_mut().write_all(request.as_bytes()).unwrap();
    read_until(&mut connection, "101");
    connection.get_mut().write_all(b"echo this\n").unwrap();
    read_until(&mut connection, "echo this");
    let (status, stderr) = session.finish(0);
    assert!(status == 2 && stderr.contains("WebSocket"), "{stderr}");
}

#[test]
fn a_signed_aws_request_is_refused_with_advice() {
    let upstream = answering(200, "", RESPONSE);
    let (_folder, session) = record(&upstream);
    let response = post(&session.messages_url(), "authorization: AWS4-HMAC-SHA256 x\r\n", REQUEST);
    assert!(response.text().contains("Bedrock API key"));
    assert_eq!((session.finish(0).0, upstream.requests.lock().unwrap().len()), (2, 0));
}

#[test]
fn a_command_that_cannot_start_leaves_the_old_log_alone() {
    let folder = TempDir::new().unwrap();
    let log = folder.path().join("calls.jsonl");
    fs::write(&log, "an expensive recording").unwrap();
    let mut command = crate::run::ctxlint(&["record", "--", "./no-such-program"]);
    let output = command.current_dir(&folder).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot run ./no-such-program"));
    assert_eq!(fs::read_to_string(log).unwrap(), "an expensive recording");
}
