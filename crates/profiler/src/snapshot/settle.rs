//! Settling where adopted work belongs, now that all the evidence is in.
//!
//! A *guest pass* is the outermost pass of a thread that had no context, and its *host* the pass that
//! the leader was in. Guest passes of one name are judged together, so that chance does not split them.

use std::collections::{HashMap, HashSet};
use std::iter;
use std::sync::Arc;

use regionscope_report::internal::MAX_DEPTH;
use regionscope_tally::Flow;

use crate::recording::{Evidence, NodeKind, RowNode, only_frees};

/// The index of the outside row, which as a parent stands for the top level.
pub(super) const TOP: usize = 0;

/// Two threads are taken for a producer and its consumer only if this many bytes pass between them.
const LEAST_HANDED_OVER: i64 = 64 << 10;

#[derive(Clone, Default)]
pub(super) struct Settled {
    /// The row that it goes under, or for an adopted node, into. That is never an adopted node.
    pub(super) parent: usize,
    /// Whether its bytes are where they are by adoption.
    pub(super) is_adopted: bool,
    /// Whether most of the work that its calls adopted has gone elsewhere.
    pub(super) has_lost_work: bool,
}

/// What is known of all the passes of one name.
#[derive(Default)]
struct NameFacts {
    /// The parents under which a thread opened one in its own right.
    own_parents: HashSet<usize>,
    /// Those of them that are in a job.
    own_parents_in_jobs: Vec<usize>,
    /// The hosts that have adopted one.
    hosts: HashSet<usize>,
    is_in_pool: bool,
    /// Whether one of them freed much and allocated next to nothing.
    only_frees: bool,
    first_thread: Option<u64>,
    is_on_many_threads: bool,
}

struct Court<'a> {
    nodes: &'a [Arc<RowNode>],
    /// Each node's parent as it was recorded, and as it is settled so far.
    recorded: Vec<usize>,
    parents: Vec<usize>,
    /// Each node's bytes with those of the nodes under it, but for adopted ones.
    flows: Vec<Flow>,
    names: HashMap<&'a str, NameFacts>,
    /// The guest passes that are not jobs, for each adopted node where one thread ran them all.
    guests: HashMap<usize, Vec<usize>>,
    /// Whether each node has a job somewhere under it.
    has_jobs: Vec<bool>,
    /// The top-level passes that another ran beside.
    is_contested: Vec<bool>,
}

/// `nodes` are in the order of their ids, and `own` has the self bytes of each.
pub(super) fn settle(
    nodes: &[Arc<RowNode>],
    indices: &HashMap<u64, usize>,
    own: &[Flow],
) -> Vec<Settled> {
    let mut court = Court::new(nodes, indices, own);
    let guests = Vec::from_iter((1..nodes.len()).filter(|&node| court.is_guest(node)));
    for &guest in &guests {
        court.settle_guest(guest);
    }
    let adopted =
        Vec::from_iter((1..nodes.len()).filter(|&it| nodes[it].kind == NodeKind::Adopted));
    for &node in &adopted {
        court.parents[node] = court.row_for_bare_work(node, &own[node]);
    }

    let mut balance = vec![0; nodes.len()];
    for &node in guests.iter().chain(&adopted) {
        let bytes = if court.is_guest(node) { court.flows[node] } else { own[node] }.allocated();
        let kept = Vec::from_iter(court.lineage(court.parents[node]));
        for host in court.hosts(node) {
            let is_kept = kept.iter().any(|&row| nodes[row].name == nodes[host].name);
            balance[host] += if is_kept { bytes } else { -bytes };
        }
    }
    let is_by_adoption = |node: usize| {
        court.parents[node] != TOP
            && (court.is_guest(node) || nodes[node].kind == NodeKind::Adopted)
    };
    let settled = |node: usize| Settled {
        parent: court.parents[node],
        is_adopted: court.lineage(node).any(is_by_adoption),
        has_lost_work: balance[node] < 0,
    };
    (0..nodes.len()).map(settled).collect()
}

impl<'a> Court<'a> {
    fn new(nodes: &'a [Arc<RowNode>], indices: &HashMap<u64, usize>, own: &[Flow]) -> Self {
        let parent = |node: &Arc<RowNode>| node.parent.as_ref().map_or(TOP, |it| indices[&it.id]);
        let recorded = Vec::from_iter(nodes.iter().map(parent));
        let is_adopted = |node: usize| nodes[node].kind == NodeKind::Adopted;
        let parents = recorded.iter().map(|&it| if is_adopted(it) { recorded[it] } else { it });
        let mut court = Self {
            nodes,
            parents: parents.collect(),
            flows: own.to_vec(),
            names: HashMap::new(),
            guests: HashMap::new(),
            has_jobs: vec![false; nodes.len()],
            is_contested: nodes.iter().map(|node| node.has(Evidence::IsContested)).collect(),
            recorded,
        };
        for (index, node) in nodes.iter().enumerate().skip(1).rev() {
            let (parent, flow) = (court.recorded[index], court.flows[index]);
            court.has_jobs[parent] |= court.has_jobs[index] || node.has(Evidence::IsJob);
            if !is_adopted(index) {
                court.flows[parent].add(&flow);
            }
        }
        for (index, node) in nodes.iter().enumerate().filter(|it| it.1.kind == NodeKind::Pass) {
            let parent = court.recorded[index];
            let is_in_job = court.hosts(index).any(|host| nodes[host].has(Evidence::IsJob));
            let facts = court.names.entry(&node.name).or_default();
            facts.only_frees |= only_frees(&court.flows[index]);
            facts.is_on_many_threads |= node.has(Evidence::OnManyThreads)
                || *facts.first_thread.get_or_insert(node.first_thread()) != node.first_thread();
            if is_adopted(parent) {
                facts.hosts.insert(court.recorded[parent]);
                facts.is_in_pool |= node.has(Evidence::IsInPool);
                let guests = court.guests.entry(parent).or_default();
                guests.extend((!node.has(Evidence::IsJob)).then_some(index));
            } else {
                facts.own_parents.insert(parent);
                facts.own_parents_in_jobs.extend(is_in_job.then_some(parent));
            }
        }
        // A deputy can be believed only where it is the one thread that ran such passes.
        court.guests.retain(|_, guests| {
            let thread = guests.first().map(|&guest| nodes[guest].first_thread());
            let is_its = |it: &Arc<RowNode>| {
                Some(it.first_thread()) == thread && !it.has(Evidence::OnManyThreads)
            };
            guests.iter().all(|&guest| is_its(&nodes[guest]))
        });
        court
    }

    fn is_guest(&self, node: usize) -> bool {
        self.nodes[node].kind == NodeKind::Pass
            && self.nodes[self.recorded[node]].kind == NodeKind::Adopted
    }

    /// This node and the rows around it, innermost first, as they are settled so far.
    fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        iter::successors(Some(node), |&node| Some(self.parents[node]))
            .take_while(|&node| node != TOP)
    }

    /// The passes that were open around a node when it was recorded, innermost first.
    fn hosts(&self, node: usize) -> impl Iterator<Item = usize> {
        let around = iter::successors(Some(self.recorded[node]), |&it| Some(self.recorded[it]));
        around.take_while(|&it| it != TOP).filter(|&it| self.nodes[it].kind != NodeKind::Adopted)
    }

    /// The same without jobs and what is in them, which no other thread's work is a part of.
    fn hosts_above_jobs(&self, node: usize) -> Vec<usize> {
        let mut hosts = Vec::from_iter(self.hosts(node));
        let job = hosts.iter().rposition(|&host| self.nodes[host].has(Evidence::IsJob));
        hosts.split_off(job.map_or(0, |job| job + 1))
    }

    /// Whether the starter had this host open. A host that it did not is believed less readily.
    fn is_starters(&self, host: usize, node: usize) -> bool {
        let path =
            iter::successors(Some(node), |&it| Some(self.recorded[it])).take_while(|&it| it != TOP);
        let mut adoptions = path
            .take_while(|&it| it != host)
            .filter(|&it| self.nodes[it].kind == NodeKind::Adopted);
        adoptions.any(|adopted| self.nodes[adopted].has(Evidence::LedByStarter))
    }

    fn settle_guest(&mut self, guest: usize) {
        let parent = self.parent_for_guest(guest);
        if parent == TOP
            && !self.is_cleanup(guest)
            && let Some(top) = self.hosts(guest).last()
        {
            self.is_contested[top] = true;
        }
        self.parents[guest] = parent;
    }

    fn parent_for_guest(&self, guest: usize) -> usize {
        let facts = &self.names[&*self.nodes[guest].name];
        // A pass that the leader runs itself belongs where the leader runs it.
        if let Some(host) = self.hosts(guest).find(|host| facts.own_parents.contains(host)) {
            return host;
        }
        // A cleanup is a part of no pass, and no pass is a part of it.
        if self.is_cleanup(guest) || self.is_under_cleanup(guest) {
            return TOP;
        }
        // One that has led, or that outlasted all its hosts, is independent.
        let hosts = self.hosts_above_jobs(guest);
        if facts.own_parents.contains(&TOP) || hosts.is_empty() {
            return TOP;
        }
        // One that other threads run inside a job is a part of that job, which a worker has stolen.
        let is_under_host = |&&row: &&usize| {
            let lineage = Vec::from_iter(self.lineage(row));
            lineage.contains(&hosts[0])
                && !lineage.iter().any(|&it| self.nodes[it].name == self.nodes[guest].name)
                && lineage.len() + self.height(guest) <= MAX_DEPTH
        };
        if let Some(&row) = facts.own_parents_in_jobs.iter().find(is_under_host) {
            return row;
        }
        // Any other goes to the outermost host that it was seen under, if it looks like its work.
        let outermost = hosts.iter().rposition(|host| facts.hosts.contains(host)).unwrap_or(0);
        let is_believed = |&&host: &&usize| match self.deputy_around(host) {
            Some(deputy) => facts.is_in_pool && self.passes_of_deputy(deputy) > 0,
            None => {
                facts.is_in_pool
                    || (self.is_starters(host, guest) && !self.is_pipeline(host, guest))
            }
        };
        hosts[outermost..].iter().find(is_believed).map_or(TOP, |&host| host)
    }

    /// The guest pass that this host is, or is in.
    fn deputy_around(&self, host: usize) -> Option<usize> {
        iter::once(host).chain(self.hosts(host)).find(|&it| self.is_guest(it))
    }

    /// How many guest passes a deputy's thread ran under its host. It is zero if that thread may well
    /// have been handing out no work: the pass has gone elsewhere, or other threads ran some beside it.
    fn passes_of_deputy(&self, deputy: usize) -> usize {
        let adopted = self.recorded[deputy];
        let has_stayed = self.parents[deputy] == self.recorded[adopted];
        self.guests.get(&adopted).filter(|_| has_stayed).map_or(0, Vec::len)
    }

    /// Whether the passes of this name only freed memory, all on one thread.
    fn is_cleanup(&self, pass: usize) -> bool {
        let facts = self.names.get(&*self.nodes[pass].name);
        facts.is_some_and(|facts| facts.only_frees && !facts.is_on_many_threads)
    }

    /// Whether the host of `node` is a cleanup that the leader stole while it waited for its phase.
    /// Only one of a pool's threads can steal. On any other leader, such a pass is a phase that
    /// leaves its work to the pool and then frees its input.
    fn is_stolen_cleanup(&self, host: usize, node: usize) -> bool {
        let is_leader_in_pool = self.has_jobs[TOP] && !self.is_starters(host, node);
        is_leader_in_pool && self.is_cleanup(host)
    }

    /// Whether a guest's only host is a cleanup, which took the lead between two of the guest's passes.
    fn is_under_cleanup(&self, guest: usize) -> bool {
        let mut hosts = self.hosts(guest);
        hosts.next().is_some_and(|host| self.is_cleanup(host) && !self.is_starters(host, guest))
            && hosts.next().is_none()
    }

    /// How many levels of passes there are from this one down.
    fn height(&self, node: usize) -> usize {
        let under = (node..self.nodes.len()).filter(|&it| self.lineage(it).any(|row| row == node));
        under
            .map(|it| self.lineage(it).take_while(|&row| row != node).count() + 1)
            .max()
            .unwrap_or(1)
    }

    /// Whether one of two passes frees most of what the other allocates.
    fn is_pipeline(&self, one: usize, other: usize) -> bool {
        let consumes = |consumer: usize, producer: usize| {
            let produced = self.flows[producer].allocated();
            produced >= LEAST_HANDED_OVER && self.flows[consumer].retained() <= -produced / 2
        };
        consumes(one, other) || consumes(other, one)
    }

    /// The row for what guests did in no pass of their own, which was `work`.
    fn row_for_bare_work(&self, node: usize, work: &Flow) -> usize {
        let is_believed = |&host: &usize| match self.deputy_around(host) {
            Some(deputy) if self.is_under_cleanup(deputy) => true,
            // A thread that runs a compiler's phases has several, or shares out jobs in one. A thread
            // in the background, or a worker that opens a rare pass, does neither.
            Some(deputy) => self.passes_of_deputy(deputy) > usize::from(!self.has_jobs[deputy]),
            None => {
                let mut around = iter::once(host).chain(self.hosts(host));
                self.is_starters(host, node) || around.all(|it| !self.is_contested[it])
            }
        };
        let mut hosts = self.hosts_above_jobs(node);
        if hosts.len() > 1 && self.is_stolen_cleanup(hosts[0], node) && !only_frees(work) {
            hosts.remove(0);
        }
        hosts.into_iter().find(is_believed).unwrap_or(TOP)
    }
}
