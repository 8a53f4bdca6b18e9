//! Settling where adopted work belongs, now that all the evidence is in.
//!
//! A *guest pass* is the outermost pass of a thread that had no context, and its *host* the pass that
//! the leader was in. Guest passes of one name are judged together, so that chance does not split them.

use std::collections::HashMap;
use std::iter;
use std::sync::Arc;

use regionscope_report::internal::MAX_DEPTH;
use regionscope_tally::Flow;

use crate::recording::{Evidence, NodeKind, RowNode};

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

struct Court<'a> {
    nodes: &'a [Arc<RowNode>],
    /// Each node's parent as it was recorded, and as it is settled so far.
    recorded: Vec<usize>,
    parents: Vec<usize>,
    /// Each node's bytes with those of the nodes under it, but for adopted ones.
    flows: Vec<Flow>,
    /// The passes of each name.
    named: HashMap<&'a str, Vec<usize>>,
    /// How many passes each thread was the first to open.
    passes_of_thread: HashMap<u64, usize>,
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
        court.parents[node] = court.row_for_bare_work(node);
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
            named: HashMap::new(),
            passes_of_thread: HashMap::new(),
            is_contested: nodes.iter().map(|node| node.has(Evidence::IsContested)).collect(),
            recorded,
        };
        for node in (1..nodes.len()).rev().filter(|&node| !is_adopted(node)) {
            let flow = court.flows[node];
            court.flows[court.recorded[node]].extend(&flow);
        }
        for (index, node) in nodes.iter().enumerate().filter(|it| it.1.kind == NodeKind::Pass) {
            court.named.entry(&node.name).or_default().push(index);
            *court.passes_of_thread.entry(node.first_thread()).or_default() += 1;
        }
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
            && let Some(top) = self.hosts(guest).last()
        {
            self.is_contested[top] = true;
        }
        self.parents[guest] = parent;
    }

    fn parent_for_guest(&self, guest: usize) -> usize {
        let namesakes = &self.named[&*self.nodes[guest].name];
        let (guests, own): (Vec<usize>, Vec<usize>) =
            namesakes.iter().partition(|&&it| self.is_guest(it));
        let has_own_under = |host: usize| own.iter().any(|&it| self.recorded[it] == host);

        // A pass that the leader runs itself belongs where the leader runs it.
        if let Some(host) = self.hosts(guest).find(|&host| has_own_under(host)) {
            return host;
        }
        // One that has led, or that outlasted all its hosts, is independent.
        let hosts = self.hosts_above_jobs(guest);
        if has_own_under(TOP) || hosts.is_empty() {
            return TOP;
        }
        // One that other threads run inside a job is a part of that job, which a worker has stolen.
        let is_in_job = |&row: &usize| {
            let lineage = Vec::from_iter(self.lineage(row));
            let mut below = lineage.iter().take_while(|&&it| it != hosts[0]);
            lineage.contains(&hosts[0])
                && !lineage.iter().any(|&it| self.nodes[it].name == self.nodes[guest].name)
                && below.any(|&it| self.nodes[it].has(Evidence::IsJob))
                && lineage.len() + self.height(guest) <= MAX_DEPTH
        };
        if let Some(row) = own.iter().map(|&it| self.recorded[it]).find(is_in_job) {
            return row;
        }
        // Any other goes to the outermost host that it was seen under, if it looks like its work.
        let has = |evidence| guests.iter().any(|&it| self.nodes[it].has(evidence));
        let first_thread = self.nodes[guest].first_thread();
        let is_in_pool = has(Evidence::OnPoolThread)
            || has(Evidence::OnManyThreads)
            || guests.iter().any(|&it| self.nodes[it].first_thread() != first_thread);
        let has_guest_under =
            |host| guests.iter().any(|&it| self.recorded[self.recorded[it]] == host);
        let outermost = hosts.iter().rposition(|&host| has_guest_under(host)).unwrap_or(0);
        let is_believed = |&&host: &&usize| {
            is_in_pool || (self.is_starters(host, guest) && !self.is_pipeline(host, guest))
        };
        hosts[outermost..].iter().find(is_believed).map_or(TOP, |&host| host)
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

    /// The row for what guests did in no pass of their own.
    fn row_for_bare_work(&self, node: usize) -> usize {
        let is_believed = |&host: &usize| {
            let chain = || iter::once(host).chain(self.hosts(host));
            match chain().find(|&it| self.is_guest(it)) {
                // A deputy is believed if it stayed where it was adopted, and has phases of its own.
                Some(deputy) => {
                    self.parents[deputy] == self.recorded[self.recorded[deputy]]
                        && self.passes_of_thread[&self.nodes[deputy].first_thread()] > 1
                }
                None => self.is_starters(host, node) || chain().all(|it| !self.is_contested[it]),
            }
        };
        self.hosts_above_jobs(node).into_iter().find(is_believed).unwrap_or(TOP)
    }
}
