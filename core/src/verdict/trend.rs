//! The first view of a site: do its rises go on at a steady rate?

use crate::format::tally::Mark;

/// The steady stretch of rises that ends with the latest one.
#[derive(Clone, Copy, Debug)]
pub struct Trend {
    pub start: Mark,
    pub end: Mark,
    pub rises: u32,
    pub per_call: f64,
    pub blocks_per_call: f64,
    pub per_rise: f64,
    /// The standard error of `per_call`.
    pub noise: f64,
    /// How many calls may pass before the next rise is overdue.
    pub patience: u64,
    /// Every rise is the same size.
    pub regular: bool,
    /// Ever larger rises ever further apart, as of a buffer that doubles.
    pub geometric: bool,
    pub slowing: bool,
    /// Next to none of the rises are in its second half.
    pub petered_out: bool,
    /// The rises come in a few bursts, such as one for each thread that fills a cache of its own.
    pub few_bursts: bool,
}

/// What happened between two marks.
#[derive(Clone, Copy, Default)]
struct Step {
    calls: f64,
    size: f64,
    blocks: f64,
    feeds: f64,
    rises: f64,
}

impl Step {
    fn between(from: &Mark, to: &Mark) -> Self {
        Self {
            calls: (to.call - from.call) as f64,
            size: (to.level - from.level) as f64,
            blocks: f64::from(to.blocks.wrapping_sub(from.blocks) as i32),
            feeds: f64::from(to.feeds.wrapping_sub(from.feeds)),
            rises: f64::from(to.index - from.index),
        }
    }

    fn sum<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Self {
        steps.into_iter().fold(Self::default(), |sum, step| sum.plus(step, 1.0))
    }

    fn plus(self, other: &Self, share: f64) -> Self {
        Self {
            calls: self.calls + other.calls * share,
            size: self.size + other.size * share,
            blocks: self.blocks + other.blocks * share,
            feeds: self.feeds + other.feeds * share,
            rises: self.rises + other.rises * share,
        }
    }

    fn rate(&self) -> f64 {
        self.size / self.calls
    }

    fn per_rise(&self) -> f64 {
        self.size / self.rises
    }
}

/// The steps summed in two parts of equally many calls.
fn halves(steps: &[Step]) -> (Step, Step) {
    let mut room = Step::sum(steps).calls / 2.0;
    let (mut early, mut late) = (Step::default(), Step::default());
    for step in steps {
        let share = (room / step.calls).clamp(0.0, 1.0);
        (early, late) = (early.plus(step, share), late.plus(step, 1.0 - share));
        room -= step.calls;
    }
    (early, late)
}

impl Trend {
    /// `marks` rise strictly. `threads` made the calls, so a call number can be off by that many.
    pub fn of(marks: &[Mark], calls: u64, threads: u64) -> Option<Self> {
        let steps: Vec<Step> = marks.windows(2).map(|w| Step::between(&w[0], &w[1])).collect();
        if steps.is_empty() {
            return None;
        }
        Self::geometric(marks, &steps, calls)
            .or_else(|| Some(Self::linear(marks, steps, calls, threads)))
    }

    fn geometric(marks: &[Mark], steps: &[Step], calls: u64) -> Option<Self> {
        let last: &[Step; 4] = steps.last_chunk()?;
        let widening = |w: &[Step]| w[1].calls >= 1.2 * w[0].calls && w[1].size >= 1.2 * w[0].size;
        let keeps_pace = |step: &Step| (0.7..=1.4).contains(&(step.rate() / last[3].rate()));
        if !last.windows(2).all(widening) || !last.iter().all(|s| s.rises == 1.0 && keeps_pace(s)) {
            return None;
        }
        let (start, end) = (marks[0], *marks.last()?);
        let per_call = Step::sum(steps).size / (calls.max(end.call) - start.call) as f64;
        Some(Self {
            start,
            end,
            rises: end.index,
            per_call,
            blocks_per_call: 0.0,
            per_rise: Step::sum(steps).size / f64::from(end.index),
            // The figure swings by this much with where between two rises the run ends.
            noise: per_call / 4.0,
            patience: (1.1 * last[3].calls * last[3].calls / last[2].calls) as u64,
            regular: false,
            geometric: true,
            slowing: false,
            petered_out: false,
            few_bursts: false,
        })
    }

    fn linear(marks: &[Mark], mut steps: Vec<Step>, all_calls: u64, threads: u64) -> Self {
        let longest_wait = |marks: &[Mark]| marks.iter().map(|mark| mark.gap).max().unwrap_or(1);
        flatten_outliers(&mut steps);
        let skipped = warm_up(&steps, &marks[1..], longest_wait(&marks[marks.len() / 2..]));
        let (marks, before, steps) =
            (&marks[skipped..], Step::sum(&steps[..skipped]), &steps[skipped..]);
        let (start, end) = (marks[0], marks[marks.len() - 1]);

        let whole = Step::sum(steps);
        let fed_by_every_call = threads > 1 && (whole.feeds - whole.calls).abs() <= threads as f64;
        let calls = if fed_by_every_call { whole.feeds.max(1.0) } else { whole.calls };
        let alike = |size_of: fn(&Step) -> f64| steps.iter().all(|s| size_of(s) == size_of(&whole));
        let regular = alike(Step::per_rise) || alike(|step| step.size / step.feeds);
        let scatter: f64 = steps.iter().map(|s| (s.size - whole.rate() * s.calls).powi(2)).sum();
        let (early, late) = halves(steps);
        // Rises that come at random need room for chance.
        let fewer_rises = early.rises - late.rises > 2.0 * whole.rises.sqrt();
        // The last few misses of a cache, or the last few records of a workspace's size.
        let is_tail = before.rises / before.calls > 2.0 * whole.rises / whole.calls;
        let stragglers = whole.rises < 50.0
            && !alike(|step| step.calls / step.rises)
            && (is_tail || (!regular && whole.blocks < 1.0));
        // The wait that the run ended in is one of them too.
        let quiet = all_calls.saturating_sub(end.call) as f64;
        let few_bursts = whole.calls < 4.5 * f64::from(longest_wait(&marks[1..]))
            || whole.calls + quiet < 4.5 * quiet;
        Self {
            start,
            end,
            rises: end.index - start.index + 1,
            per_call: whole.size / calls,
            blocks_per_call: (whole.blocks / calls).max(0.0),
            per_rise: whole.per_rise(),
            noise: if fed_by_every_call && regular { 0.0 } else { scatter.sqrt() / calls },
            patience: 3 * u64::from(longest_wait(&marks[1..])) + threads - 1,
            regular,
            geometric: false,
            few_bursts,
            petered_out: late.rises < 1.9 && whole.rises >= 5.0,
            slowing: stragglers
                || (fewer_rises && late.size < 0.6 * early.size)
                || late.size < 0.3 * early.size,
        }
    }
}

/// Takes a few lazy initialisations out of the steps that they fell in.
fn flatten_outliers(steps: &mut [Step]) {
    let mut by_size = steps.to_vec();
    by_size.sort_by(|a, b| a.per_rise().total_cmp(&b.per_rise()));
    let typical = by_size[by_size.len() / 2];
    let few = (steps.len() / 4).min(5);
    let odd = |factor: f64| {
        by_size.iter().filter(move |step| step.per_rise() > factor * typical.per_rise()).count()
    };
    let uniform = by_size[0].per_rise() == typical.per_rise() && odd(1.0) <= few;
    let factor = if uniform { 1.0 } else { 16.0 };
    if odd(factor) > few {
        return;
    }
    for step in steps {
        // A longer wait explains a larger rise: calls on other threads were counted together.
        let explained =
            step.rate() <= typical.rate() || step.size / step.feeds == typical.per_rise();
        if step.per_rise() > factor * typical.per_rise() && !(uniform && explained) {
            step.size = typical.per_rise() * step.rises;
            step.blocks = typical.blocks / typical.rises * step.rises;
        }
    }
}

/// How many steps at the start are unlike the later ones: a cache filling, or the wait before a
/// leak began. `ends` has the mark that ends each step.
fn warm_up(steps: &[Step], ends: &[Mark], usual_wait: u32) -> usize {
    let is_warm_up = |first: usize| {
        let (step, rest) = (&steps[first], &steps[first + 1..]);
        let late = halves(rest).1;
        let tail = &rest[rest.len() / 2..];
        let exact =
            |of: fn(&Step) -> f64| rest.len() > 3 && tail.iter().all(|s| of(s) == of(&tail[0]));
        if exact(Step::per_rise) && exact(Step::rate) {
            let settled = rest.iter().take(rest.len() / 2).all(|s| s.rate() == tail[0].rate());
            return step.rate() != tail[0].rate()
                || (!settled && step.per_rise() != tail[0].per_rise());
        }
        let waited = ends[first].gap > usual_wait.saturating_mul(4);
        // A burst of rises is no warm-up if the wait that follows it recurs.
        let steep = step.size > 3.0 * late.rate() * step.calls.max(usual_wait.into());
        let larger = exact(Step::per_rise) && step.per_rise() > 1.5 * tail[0].per_rise();
        waited || steep || (larger && step.rate() > 1.5 * late.rate())
    };
    (0..steps.len() - 1).take_while(|&first| is_warm_up(first)).count()
}
