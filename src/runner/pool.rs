//! Works on several threads and hands the results over in order, so that nothing downstream can
//! depend on which worker finished first.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use crossbeam_channel::{Receiver, Sender};

/// How many large results each worker may have waiting behind a slow one.
const LARGE_RESULTS_PER_JOB: usize = 32;

/// Draws `tasks` on this thread, at most `ahead` beyond the busy workers; does `work` on `jobs`
/// threads; and calls `receive` on one more.
///
/// After an error no further work starts, but whatever was finished is still received, even past
/// a gap. The error returned is the first.
pub fn in_order<T: Send, R: Send>(
    tasks: impl Iterator<Item = T>,
    threads: (usize, usize),
    work: impl Fn(T) -> Result<R> + Sync,
    receive: impl FnMut(R) -> Result<()> + Send,
) -> Result<()> {
    run(
        tasks,
        threads,
        crossbeam_channel::unbounded(),
        work,
        receive,
    )
}

/// Like [`in_order`], for results as large as a profile's counters. Workers wait for a slow task
/// instead of filling memory with the results that follow it.
pub fn in_order_and_bounded<T: Send, R: Send>(
    tasks: impl Iterator<Item = T>,
    jobs: usize,
    work: impl Fn(T) -> Result<R> + Sync,
    receive: impl FnMut(R) -> Result<()> + Send,
) -> Result<()> {
    let tickets = crossbeam_channel::bounded(jobs * LARGE_RESULTS_PER_JOB);
    run(tasks, (jobs, jobs), tickets, work, receive)
}

/// Up to `size` tasks at a time. A group is cut short if its tasks are slow to come, so that none
/// waits long for the others.
pub fn in_groups<T>(tasks: impl Iterator<Item = T>, size: usize) -> impl Iterator<Item = Vec<T>> {
    const LONGEST_WAIT: Duration = Duration::from_millis(200);
    let mut tasks = tasks.fuse();
    std::iter::from_fn(move || {
        let (started, mut group) = (Instant::now(), vec![tasks.next()?]);
        while group.len() < size
            && started.elapsed() < LONGEST_WAIT
            && let Some(task) = tasks.next()
        {
            group.push(task);
        }
        Some(group)
    })
}

/// A task, ready for a worker. It gives the call that hands its result over.
type Work<'a> = Box<dyn FnOnce() -> Result<Delivery<'a>> + Send + 'a>;
type Delivery<'a> = Box<dyn FnOnce() -> Result<()> + Send + 'a>;

/// Boxes the tasks and their results, so that the threads and channels are compiled only once.
fn run<T: Send, R: Send>(
    tasks: impl Iterator<Item = T>,
    threads: (usize, usize),
    tickets: (Sender<()>, Receiver<()>),
    work: impl Fn(T) -> Result<R> + Sync,
    receive: impl FnMut(R) -> Result<()> + Send,
) -> Result<()> {
    let (work, receive) = (&work, &Mutex::new(receive));
    let mut boxed = tasks.map(|task| -> Work {
        Box::new(move || {
            let result = work(task)?;
            Ok(Box::new(move || {
                receive.lock().unwrap_or_else(PoisonError::into_inner)(result)
            }))
        })
    });
    run_boxed(&mut boxed, threads, tickets)
}

/// A task holds a ticket from when it is drawn until its result is received.
fn run_boxed(
    tasks: &mut dyn Iterator<Item = Work>,
    (jobs, ahead): (usize, usize),
    (issue, tickets): (Sender<()>, Receiver<()>),
) -> Result<()> {
    let (task_sender, task_receiver) = crossbeam_channel::bounded::<(usize, Work)>(ahead);
    let (result_sender, results) = crossbeam_channel::unbounded::<(usize, Result<Delivery>)>();
    let stopped = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..jobs {
            let (tasks, results) = (task_receiver.clone(), result_sender.clone());
            scope.spawn(move || {
                for (index, task) in tasks
                    .iter()
                    .take_while(|_| !stopped.load(Ordering::Relaxed))
                {
                    let result = task();
                    stopped.fetch_or(result.is_err(), Ordering::Relaxed);
                    if results.send((index, result)).is_err() {
                        break;
                    }
                }
            });
        }
        drop((task_receiver, result_sender));
        let receiver = scope.spawn(move || {
            let (mut early, mut next, mut outcome) = (BTreeMap::new(), 0, Ok(()));
            // Dropped after an error, so that no task waits for a ticket that never comes back.
            let mut tickets = Some(tickets);
            for (index, result) in results {
                match result {
                    Ok(result) => drop(early.insert(index, result)),
                    Err(error) => (outcome, tickets) = (outcome.and(Err(error)), None),
                }
                while let Some(result) = early.remove(&next) {
                    result().inspect_err(|_| stopped.store(true, Ordering::Relaxed))?;
                    next += 1;
                    tickets.as_ref().map(Receiver::try_recv);
                }
            }
            early
                .into_values()
                .try_for_each(|result| result())
                .and(outcome)
        });
        for task in tasks.enumerate() {
            if issue.send(()).is_err()
                || task_sender.send(task).is_err()
                || stopped.load(Ordering::Relaxed)
            {
                break;
            }
        }
        drop(task_sender);
        receiver
            .join()
            .map_err(|_| anyhow!("the thread that stores results panicked"))?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unevenly(task: u64) -> u64 {
        std::thread::sleep(Duration::from_micros(task * 7919 % 500));
        task
    }

    #[test]
    fn results_arrive_in_the_order_of_their_tasks() {
        let mut received = Vec::new();
        let receive = |result| {
            received.push(result);
            Ok(())
        };
        in_order(0..200, (4, 3), |task| Ok(unevenly(task)), receive).unwrap();
        assert_eq!(received, (0..200).collect::<Vec<_>>());
    }

    #[test]
    fn work_waits_for_a_slow_task_and_ends_if_that_fails() {
        let furthest = std::sync::atomic::AtomicUsize::new(0);
        let work = |task: usize| {
            furthest.fetch_max(task, Ordering::Relaxed);
            if task > 0 {
                return Ok(());
            }
            while furthest.load(Ordering::Relaxed) < 2 * LARGE_RESULTS_PER_JOB - 1 {
                std::thread::yield_now();
            }
            std::thread::sleep(Duration::from_millis(50));
            Err(anyhow!("slow"))
        };
        assert!(in_order_and_bounded(0.., 2, work, Ok).is_err());
        assert_eq!(furthest.into_inner(), 2 * LARGE_RESULTS_PER_JOB - 1);
    }

    #[test]
    fn an_error_stops_endless_tasks_and_keeps_what_was_done() {
        let mut received = Vec::new();
        let work = |task| {
            if task == 20 {
                Err(anyhow!("twenty"))
            } else {
                Ok(unevenly(task))
            }
        };
        let receive = |result| {
            received.push(result);
            Ok(())
        };
        assert_eq!(
            in_order(0.., (1, 3), work, receive)
                .unwrap_err()
                .to_string(),
            "twenty"
        );
        assert_eq!(received, (0..20).collect::<Vec<_>>());
    }
}
