//! The file: an SQLite database, whose transactions survive a kill and serve several processes.
//!
//! SQLite does not notice every damaged byte, so each row has a checksum over its kind, its key and its value.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use wavelift::Module;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

const FILE_NAME: &str = "shaders-v1.sqlite";
const BUILD: &str = env!("WAVELIFT_BUILD");
/// How long to wait for another process.
const PATIENCE: Duration = Duration::from_secs(5);
const SET_UP: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS rows (kind INTEGER, key BLOB, sum INTEGER, build TEXT, value BLOB, UNIQUE (kind, key, sum));
    SELECT kind, key, sum, build, value FROM rows LIMIT 0;";

/// Why a cache's folder cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct StoreError {
    path: PathBuf,
    cause: Box<dyn std::error::Error + Send + Sync>,
}

/// The kinds of row, with their stored numbers.
#[derive(Clone, Copy, Debug)]
pub enum Table {
    Shaders = 0,
    Modules = 1,
    Recipes = 2,
}

#[derive(Debug)]
pub struct Store {
    connection: Mutex<Connection>,
    faults: AtomicU64,
}

fn checksum(table: Table, key: &[u8; 16], value: &[u8]) -> i64 {
    xxh3_64_with_seed(value, xxh3_128(key) as u64 ^ table as u64).cast_signed()
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown))
}

fn set_up(connection: &Connection) -> rusqlite::Result<()> {
    let start = Instant::now();
    loop {
        match connection.execute_batch(SET_UP) {
            // SQLite does not wait for the lock that a change of journal takes.
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && start.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(5));
            }
            done => return done,
        }
    }
}

/// Empties a damaged database in place, which is safe while others have it open.
fn reset(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, true)?;
    let emptied = connection.execute_batch("VACUUM");
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, false)?;
    emptied.and_then(|()| set_up(connection))
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let path = folder.join(FILE_NAME);
        let open = || -> Result<_, Box<dyn std::error::Error + Send + Sync>> {
            std::fs::create_dir_all(folder)?;
            let connection = Connection::open(&path)?;
            connection.busy_timeout(PATIENCE)?;
            Ok(connection)
        };
        let connection = Mutex::new(open().map_err(|cause| StoreError { path: path.clone(), cause })?);
        let store = Self { connection, faults: AtomicU64::new(0) };
        // A file that cannot be set up, being read-only or locked, still serves what it can.
        store.attempt(|connection| set_up(connection));
        Ok(store)
    }

    pub fn faults(&self) -> u64 {
        self.faults.load(Ordering::Relaxed)
    }

    /// The result of `work`, or an empty one if it fails.
    fn attempt<T: Default>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> T {
        let mut connection = self.connection.lock();
        work(&mut connection).unwrap_or_else(|error| {
            let is_broken = is_damage(&error) && reset(&connection).is_err();
            self.faults.fetch_add(1 + u64::from(is_broken), Ordering::Relaxed);
            T::default()
        })
    }

    /// The intact values for `key`.
    pub fn read(&self, table: Table, key: u128) -> Vec<Vec<u8>> {
        let key = key.to_le_bytes();
        let mut rows: Vec<(i64, Vec<u8>)> = self.attempt(|connection| {
            let mut query = connection.prepare_cached("SELECT sum, value FROM rows WHERE kind = ? AND key = ?")?;
            query.query_map((table as u8, key), |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
        });
        let damaged = rows.extract_if(.., |(sum, value)| *sum != checksum(table, &key, value)).count();
        self.faults.fetch_add(damaged as u64, Ordering::Relaxed);
        rows.into_iter().map(|(_, value)| value).collect()
    }

    /// Adds all of `rows`, or none.
    pub fn write(&self, rows: &[(Table, u128, &[u8])]) {
        self.attempt(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for &(table, key, value) in rows {
                let (key, mut insert) =
                    (key.to_le_bytes(), transaction.prepare_cached("REPLACE INTO rows VALUES (?, ?, ?, ?, ?)")?);
                insert.execute((table as u8, key, checksum(table, &key, value), BUILD, value))?;
            }
            transaction.commit()
        });
    }

    /// The keys of the recipes that other builds stored.
    pub fn outdated_recipes(&self) -> Vec<u128> {
        self.attempt(|connection| {
            let mut query = connection.prepare("SELECT DISTINCT key FROM rows WHERE kind = ? AND build != ?")?;
            query.query_map((Table::Recipes as u8, BUILD), |row| row.get(0).map(u128::from_le_bytes))?.collect()
        })
    }

    pub fn forget_recipe(&self, key: u128) {
        let row = (Table::Recipes as u8, key.to_le_bytes(), BUILD);
        self.attempt(|connection| {
            connection.execute("DELETE FROM rows WHERE kind = ? AND key = ? AND build != ?", row)
        });
    }

    /// Drops the shaders and the modules of other builds.
    pub fn drop_outdated(&self) {
        self.attempt(|connection| {
            connection.execute("DELETE FROM rows WHERE kind != ? AND build != ?", (Table::Recipes as u8, BUILD))
        });
    }
}

/// The reflection, and then the words.
pub fn module_bytes(module: &Module) -> Vec<u8> {
    let mut bytes = rmp_serde::to_vec(&module.reflection).expect("a reflection always serialises");
    bytes.extend(module.spirv.iter().flat_map(|word| word.to_le_bytes()));
    bytes
}

pub fn module_from(mut bytes: &[u8]) -> Option<Module> {
    let reflection = rmp_serde::from_read(&mut bytes).ok()?;
    Some(Module { reflection, spirv: bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect() })
}
