//! `RateLimit` across replicas.

use std::thread;
use std::time::Duration;

use mcp_runtime::{Group, RateLimit, group};
use serde_json::json;

use crate::client::Peer;
use crate::cluster::{eventually, until_linked};
use crate::small::{self, Servers};
use crate::support::{LEGACY, text};
use crate::user::User;

/// So long that nothing is given back during a test.
const DAY: Duration = Duration::from_secs(24 * 3600);

fn limited<const N: usize>(servers: &Servers, calls: u32, period: Duration) -> [Peer; N] {
    [(); N].map(|()| servers.add(|server| server.middleware(RateLimit::new(calls, period))))
}

fn call(user: &Peer, tool: &str) -> String {
    text(&user.tool(tool, json!({})).send().result()).into()
}

/// Calls each replica in turn, `rounds` times, and gives how many calls were allowed.
fn allowed(users: &[Peer], tool: &str, rounds: usize) -> usize {
    let replies = (0..rounds).flat_map(|_| users).map(|user| call(user, tool));
    replies
        .filter(|reply| !reply.starts_with("Too many calls"))
        .inspect(|it| assert_eq!(it, "Hello."))
        .count()
}

#[test]
#[ignore = "needs redis-server"]
fn a_caller_has_one_allowance_however_calls_are_spread() {
    let servers = Servers::start();
    let users = limited::<3>(&servers, 24, DAY);
    let total: usize = thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(|| allowed(&users, "greet", 6)));
        threads.map(|thread| thread.join().unwrap()).iter().sum()
    });
    assert_eq!(total, 24);

    // A replica that has seen none of the calls knows how long to wait, in either era.
    let [newest] = limited(&servers, 24, DAY);
    let refusal = call(&Peer::user(newest.address, LEGACY), "greet");
    let wait = refusal.split_once("Try again in ").unwrap().1.trim_end_matches(" s.");
    assert!((3400..=3600).contains(&wait.parse().unwrap()), "{refusal}");
    let other = users.map(|user| Peer { token: Some("other{}".into()), ..user });
    assert_eq!(allowed(&other, "greet", 9), 24);
}

#[test]
#[ignore = "needs redis-server"]
fn an_allowance_comes_back_and_leaves_nothing_in_redis() {
    let servers = Servers::start();
    let users = limited::<2>(&servers, 2, Duration::from_secs(2));
    eventually("a refusal", || (allowed(&users, "greet", 1) < 2).then_some(()));
    eventually("it is forgotten", || servers.redis.keys("*rate*").is_empty().then_some(()));
    eventually("it is back", || (allowed(&users, "greet", 1) > 0).then_some(()));
}

#[test]
#[ignore = "needs redis-server"]
fn limits_that_look_alike_count_apart() {
    let servers = Servers::start();
    let limit = || RateLimit::new(4, DAY);
    let inner = || group![small::greet].middleware(limit());
    let users = [(); 2].map(|()| {
        servers.add(|server| {
            let nested = Group::new().with(inner()).middleware(limit()).prefix("b");
            let server = server.with(inner().prefix("a")).with(nested);
            server.middleware(RateLimit::new(20, DAY)).middleware(RateLimit::new(20, DAY))
        })
    });
    // The server's own limits also count the calls that a group then refuses.
    assert_eq!(["a_greet", "b_greet"].map(|tool| allowed(&users, tool, 3)), [4, 4]);
    assert_eq!(allowed(&users, "greet", 10), 20 - 12);
}

#[test]
#[ignore = "needs redis-server"]
fn the_longest_period_and_a_full_redis_change_nothing() {
    let servers = Servers::start();
    let users = limited::<2>(&servers, 3, Duration::MAX);
    servers.redis.query::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    assert_eq!(allowed(&users, "greet", 4), 3);
}

#[test]
#[ignore = "needs redis-server"]
fn while_redis_hangs_each_replica_goes_on_from_the_count_that_it_last_saw() {
    let servers = Servers::start();
    let users = limited::<2>(&servers, 10, DAY);
    assert_eq!(allowed(&users, "greet", 3), 6);
    servers.redis.signal("STOP");
    // They last saw five and six.
    assert_eq!([0, 1].map(|at| allowed(&users[at..=at], "greet", 10)), [5, 4]);

    users.iter().for_each(|user| until_linked(user.address, false));
    servers.redis.signal("CONT");
    users.iter().for_each(|user| until_linked(user.address, true));
    assert_eq!(allowed(&users, "greet", 2), 0);
    let other = users.map(|user| Peer { token: Some("other".into()), ..user });
    assert_eq!(allowed(&other, "greet", 10), 10);
}

#[test]
#[ignore = "needs redis-server"]
fn redis_hears_nothing_of_a_call_with_no_limit_or_one_that_is_known_to_be_over_it() {
    let servers = Servers::start();
    let free = servers.add(|server| server.name("free"));
    let [spent] = limited(&servers, 1, DAY);
    let users = [Peer::user(free.address, LEGACY), free, spent];
    let commands = || servers.redis.statistic("total_commands_processed");
    let (start, before) = (std::time::Instant::now(), commands());
    assert_eq!(allowed(&users, "greet", 300), 601);
    // Each of two heartbeats a second is eight commands.
    assert!(commands() - before < 16 * (start.elapsed().as_secs() + 3));
}
