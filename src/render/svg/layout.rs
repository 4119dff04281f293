//! Places boxes in columns and routes the arrows.
//!
//! An arrow bends only in the gaps between columns, and crosses a column in a lane of its own, so
//! it cannot pass through a box.

use std::collections::HashMap;

const BOX_SPACING: f64 = 20.0;
const LANE_SPACING: f64 = 12.0;
const LEAST_GAP: f64 = 40.0;
const WIDEST_GAP: f64 = 130.0;
const SWEEPS: usize = 12;
const SLIGHT_WEIGHT: f64 = 0.001;

pub struct Block {
    /// Counts from 0, left to right.
    pub column: usize,
    pub width: f64,
    pub height: f64,
}

/// An arrow from the right edge of one block to the left edge of a block further right.
#[derive(PartialEq)]
pub struct Connection {
    /// Each end is a block, and the distance from its top.
    pub from: (usize, f64),
    pub to: (usize, f64),
    /// Arrows that leave one point in the same style share their lanes.
    pub style: usize,
}

pub struct Layout {
    /// The left edge and width of each column.
    pub columns: Vec<(f64, f64)>,
    pub tops: Vec<f64>,
    /// For each connection, its height in each column from its first to its last.
    pub routes: Vec<Vec<f64>>,
    pub height: f64,
}

/// A block or a lane.
#[derive(Default)]
struct Item {
    height: f64,
    top: f64,
    /// The neighbours in the columns to the left and to the right.
    ties: [Vec<Tie>; 2],
}

#[derive(Clone, Copy, PartialEq)]
struct Tie {
    own_offset: f64,
    other: usize,
    other_offset: f64,
}

const LEFT: usize = 0;
const RIGHT: usize = 1;

struct Grid {
    items: Vec<Item>,
    /// The items of each column, top to bottom.
    columns: Vec<Vec<usize>>,
    /// The column that the picture spreads out from.
    centre: usize,
}

pub fn layout(blocks: &[Block], connections: &[Connection], centre: usize) -> Layout {
    let column_count = blocks.iter().map(|block| block.column + 1).max().unwrap_or(0);
    let mut grid = Grid { items: Vec::new(), columns: vec![Vec::new(); column_count], centre };
    for block in blocks {
        grid.add(block.column, block.height);
    }
    let mut lanes = HashMap::new();
    let mut paths = Vec::new();
    for connection in connections {
        let mut path = vec![connection.from];
        for column in blocks[connection.from.0].column + 1..blocks[connection.to.0].column {
            let key = (connection.from.0, connection.from.1.to_bits(), connection.style, column);
            path.push((*lanes.entry(key).or_insert_with(|| grid.add(column, 0.0)), 0.0));
        }
        path.push(connection.to);
        path.windows(2).for_each(|pair| grid.tie(pair[0], pair[1]));
        paths.push(path);
    }
    grid.order();
    grid.align();

    let mut left = 0.0;
    let mut columns = Vec::new();
    for (position, column) in grid.columns.iter().enumerate() {
        let width = blocks
            .iter()
            .filter(|block| block.column == position)
            .map(|block| block.width)
            .fold(0.0, f64::max);
        let climbs = column.iter().flat_map(|item| {
            grid.items[*item].ties[RIGHT]
                .iter()
                .map(|tie| (grid.wish(tie) - grid.items[*item].top).abs())
        });
        columns.push((left, width));
        left += width + (LEAST_GAP + climbs.fold(0.0, f64::max) / 8.0).min(WIDEST_GAP).round();
    }
    Layout {
        columns,
        tops: grid.items.iter().take(blocks.len()).map(|item| item.top).collect(),
        routes: paths
            .iter()
            .map(|path| path.iter().map(|(item, offset)| grid.items[*item].top + offset).collect())
            .collect(),
        height: grid.items.iter().map(|item| item.top + item.height).fold(0.0, f64::max),
    }
}

impl Grid {
    fn add(&mut self, column: usize, height: f64) -> usize {
        self.items.push(Item { height, ..Item::default() });
        self.columns[column].push(self.items.len() - 1);
        self.items.len() - 1
    }

    fn tie(&mut self, (left, left_offset): (usize, f64), (right, right_offset): (usize, f64)) {
        let tie = Tie { own_offset: left_offset, other: right, other_offset: right_offset };
        if !self.items[left].ties[RIGHT].contains(&tie) {
            self.items[left].ties[RIGHT].push(tie);
            self.items[right].ties[LEFT].push(Tie {
                own_offset: right_offset,
                other: left,
                other_offset: left_offset,
            });
        }
    }

    fn far_height(&self, tie: &Tie) -> f64 {
        self.items[tie.other].top + tie.other_offset
    }

    /// The top at which the tie would be level.
    fn wish(&self, tie: &Tie) -> f64 {
        self.far_height(tie) - tie.own_offset
    }

    /// Each column but the centre with the side to look at, going outwards or coming inwards.
    fn sweep(&self, is_outwards: bool) -> Vec<(usize, usize)> {
        let (towards_centre_from_left, towards_centre_from_right) =
            if is_outwards { (RIGHT, LEFT) } else { (LEFT, RIGHT) };
        let left = (0..self.centre).rev().map(|column| (column, towards_centre_from_left));
        let right =
            (self.centre + 1..self.columns.len()).map(|column| (column, towards_centre_from_right));
        let mut sweep: Vec<_> = left.chain(right).collect();
        if !is_outwards {
            sweep.reverse();
        }
        sweep
    }

    fn spacing(&self, upper: usize, lower: usize) -> f64 {
        let are_boxes = self.items[upper].height > 0.0 && self.items[lower].height > 0.0;
        self.items[upper].height + if are_boxes { BOX_SPACING } else { LANE_SPACING }
    }

    /// Packs a column around height 0.
    fn stack(&mut self, column: usize) {
        self.settle(column, vec![(0.0, 1.0); self.columns[column].len()]);
    }

    /// Sorts each column by where its neighbours are, and keeps the order with the fewest crossings.
    fn order(&mut self) {
        (0..self.columns.len()).for_each(|column| self.stack(column));
        let mut best = (usize::MAX, self.columns.clone());
        for round in 0..SWEEPS {
            for (column, side) in self.sweep(round % 2 == 0) {
                let centre_of = |item: usize| {
                    let item = &self.items[item];
                    mean(item.ties[side].iter().map(|tie| self.far_height(tie)))
                        .unwrap_or(item.top + item.height / 2.0)
                };
                let mut order = self.columns[column].clone();
                order.sort_by(|one, other| centre_of(*one).total_cmp(&centre_of(*other)));
                self.columns[column] = order;
                self.stack(column);
            }
            (0..self.columns.len()).for_each(|column| self.exchange_neighbours(column));
            let crossings = self.columns.iter().map(|column| self.crossings_within(column)).sum();
            if crossings < best.0 {
                best = (crossings, self.columns.clone());
            }
        }
        self.columns = best.1;
        (0..self.columns.len()).for_each(|column| self.stack(column));
    }

    /// How many arrows on one side cross while `upper` is above `lower`.
    fn crossings(&self, upper: usize, lower: usize, side: usize) -> usize {
        let crossed = |high: &Tie| {
            self.items[lower].ties[side]
                .iter()
                .filter(|low| self.far_height(low) < self.far_height(high))
                .count()
        };
        self.items[upper].ties[side].iter().map(crossed).sum()
    }

    fn crossings_within(&self, column: &[usize]) -> usize {
        let below = |(position, upper): (usize, &usize)| {
            column[position + 1..]
                .iter()
                .map(|lower| self.crossings(*upper, *lower, RIGHT))
                .sum::<usize>()
        };
        column.iter().enumerate().map(below).sum()
    }

    fn exchange_neighbours(&mut self, column: usize) {
        let cost = |grid: &Self, upper, lower| {
            grid.crossings(upper, lower, LEFT) + grid.crossings(upper, lower, RIGHT)
        };
        let mut position = 1;
        // Each exchange removes a crossing, so this ends.
        while let Some(&[upper, lower]) = self.columns[column].get(position - 1..=position) {
            if cost(self, lower, upper) < cost(self, upper, lower) {
                self.columns[column].swap(position - 1, position);
                position = (position - 1).max(1);
            } else {
                position += 1;
            }
        }
        self.stack(column);
    }

    /// Moves each item as near to level with its neighbours as its column's order allows.
    fn align(&mut self) {
        // The last sweep comes inwards, so that the small boxes of jobs adapt to the tall ones of datasets.
        for round in 0..SWEEPS {
            for (column, side) in self.sweep(round % 2 == 0) {
                self.pull(column, side);
            }
        }
        for (side, columns) in
            [(LEFT, 0..self.centre), (RIGHT, self.centre + 1..self.columns.len())]
        {
            let slopes = self.columns[self.centre]
                .iter()
                .map(|item| &self.items[*item])
                .flat_map(|item| item.ties[side].iter().map(|tie| self.wish(tie) - item.top));
            let shift = mean(slopes).unwrap_or(0.0);
            for item in self.columns[columns].concat() {
                self.items[item].top -= shift;
            }
        }
        let highest = self.items.iter().map(|item| item.top).fold(f64::MAX, f64::min);
        self.items.iter_mut().for_each(|item| item.top = (item.top - highest).round());
    }

    fn pull(&mut self, column: usize, side: usize) {
        let wish = |item: &usize| {
            let item = &self.items[*item];
            let towards = |side: usize| mean(item.ties[side].iter().map(|tie| self.wish(tie)));
            // An item with nothing on this side gives way to those that have something.
            towards(side).map_or_else(
                || (towards(1 - side).unwrap_or(item.top), SLIGHT_WEIGHT),
                |top| (top, 1.0),
            )
        };
        let wishes = self.columns[column].iter().map(wish).collect();
        self.settle(column, wishes);
    }

    /// The tops nearest to the weighted `wishes` that keep the order and spacing, by pooling adjacent violators.
    fn settle(&mut self, column: usize, wishes: Vec<(f64, f64)>) {
        let items = self.columns[column].clone();
        let mut offsets = vec![0.0];
        for pair in items.windows(2) {
            offsets.push(offsets[offsets.len() - 1] + self.spacing(pair[0], pair[1]));
        }
        let mut pools: Vec<Pool> = Vec::new();
        for ((wish, weight), offset) in wishes.into_iter().zip(&offsets) {
            let mut pool = Pool { base: wish - offset, weight, size: 1 };
            while let Some(above) = pools.pop_if(|above| above.base > pool.base) {
                let weight = pool.weight + above.weight;
                let base = (pool.base * pool.weight + above.base * above.weight) / weight;
                pool = Pool { base, weight, size: pool.size + above.size };
            }
            pools.push(pool);
        }
        let bases = pools.into_iter().flat_map(|pool| std::iter::repeat_n(pool.base, pool.size));
        for ((item, offset), base) in items.into_iter().zip(offsets).zip(bases) {
            self.items[item].top = base + offset;
        }
    }
}

/// A run of items that touch, and move as one.
struct Pool {
    base: f64,
    weight: f64,
    size: usize,
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}
