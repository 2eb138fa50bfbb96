//! Stands for the client of a real service. It keeps its records in memory.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use mcp_runtime::prelude::*;

#[data]
pub struct Record {
    pub id: u32,
    pub name: String,
}

#[derive(Default)]
pub struct Api {
    last_id: AtomicU32,
    names: Mutex<BTreeMap<(&'static str, u32), String>>,
}

impl Api {
    pub fn search(&self, kind: &str, phrase: &str) -> Result<Vec<Record>> {
        let names = self.names.lock()?;
        let found = names.iter().filter(|((of, _), name)| *of == kind && name.contains(phrase));
        Ok(found.map(|(&(_, id), name)| Record { id, name: name.clone() }).collect())
    }

    pub fn get(&self, kind: &'static str, id: u32) -> Result<Record> {
        let name = self.names.lock()?.get(&(kind, id)).cloned();
        Ok(Record { id, name: name.ok_or_else(|| missing(kind, id))? })
    }

    pub fn create(&self, kind: &'static str, name: String) -> Result<Record> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        self.names.lock()?.insert((kind, id), name.clone());
        Ok(Record { id, name })
    }

    pub fn rename(&self, kind: &'static str, id: u32, name: String) -> Result<()> {
        *self.names.lock()?.get_mut(&(kind, id)).ok_or_else(|| missing(kind, id))? = name;
        Ok(())
    }

    pub fn delete(&self, kind: &'static str, id: u32) -> Result<()> {
        self.names.lock()?.remove(&(kind, id)).ok_or_else(|| missing(kind, id))?;
        Ok(())
    }
}

fn missing(kind: &str, id: u32) -> String {
    format!("There is no {kind} {id}.")
}
