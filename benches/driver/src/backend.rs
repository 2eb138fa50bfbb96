//! An HTTP API on loopback, for tools to call. It lasts as long as the driver.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::inputs::Input;

/// Serves each package's manifest at `/NAME`, and gives the URL.
pub fn start(replies: &[Input]) -> Result<String> {
    let mut responses = HashMap::new();
    for Input { name, text } in replies {
        // This is what a registry says of one version: the rest is the package's history.
        let mut manifest: Map<String, Value> = serde_json::from_str(text)?;
        manifest.retain(|key, _| key != "time" && key != "versions");
        let body = serde_json::to_string(&manifest)?;
        let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length";
        responses.insert(format!("/{name}"), format!("{head}: {}\r\n\r\n{body}", body.len()));
    }
    let (listener, responses) = (TcpListener::bind("127.0.0.1:0")?, Arc::new(responses));
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let responses = responses.clone();
            thread::spawn(move || answer(&socket, &responses));
        }
    });
    Ok(url)
}

fn answer(mut socket: &TcpStream, responses: &HashMap<String, String>) -> Result<()> {
    socket.set_nodelay(true)?;
    let mut lines = BufReader::new(socket).lines().map_while(Result::ok);
    while let Some(request) = lines.next() {
        lines.find(String::is_empty);
        let response = request.split(' ').nth(1).and_then(|path| responses.get(path));
        socket.write_all(response.context("an unknown path")?.as_bytes())?;
    }
    Ok(())
}
