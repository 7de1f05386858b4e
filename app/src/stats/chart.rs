//! The click chart: SVG that the server can draw, and a table for screen readers.

use std::fmt::Write;

use hopline_domain::format::{counted as count_of, grouped};
use leptos::{ev, html::Div, prelude::*};

use super::board::Point;

const GRID_LINES: i64 = 4;
const TICKS: usize = 6;

/// The least of 1, 2, 5, 10, 20… that lets the grid reach `most`.
fn grid_step(most: i64) -> i64 {
    let steps = (0..17).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
    steps.into_iter().find(|step| step * GRID_LINES >= most).unwrap_or(most)
}

fn short(number: i64) -> String {
    match number {
        1_000_000.. if number % 100_000 == 0 => format!("{}M", number as f64 / 1e6),
        1_000.. if number % 100 == 0 => format!("{}k", number as f64 / 1e3),
        _ => grouped(number),
    }
}

/// Where each point lies, in percent from the top left.
fn positions(points: &[Point]) -> Vec<(f64, f64)> {
    let top = (grid_step(points.iter().map(|point| point.clicks).max().unwrap_or(0)) * GRID_LINES) as f64;
    let x = |at: usize| if points.len() > 1 { at as f64 * 100.0 / (points.len() - 1) as f64 } else { 50.0 };
    points.iter().enumerate().map(|(at, point)| (x(at), 100.0 - point.clicks as f64 * 100.0 / top)).collect()
}

fn percent(value: f64) -> String {
    format!("{value:.2}%")
}

#[component]
pub fn Chart(points: Memo<Vec<Point>>, counted: Memo<String>) -> impl IntoView {
    let (plot, chosen) = (NodeRef::<Div>::new(), RwSignal::new(None::<usize>));
    let last = move || points.with_untracked(|points| points.len().saturating_sub(1));
    let point_at = move |event: ev::PointerEvent| {
        if let Some(plot) = plot.get_untracked() {
            let bounds = plot.get_bounding_client_rect();
            let share = ((f64::from(event.client_x()) - bounds.left()) / bounds.width()).clamp(0.0, 1.0);
            chosen.set(Some((share * last() as f64).round() as usize));
        }
    };
    let step = move |event: ev::KeyboardEvent| {
        let at = chosen.get_untracked().unwrap_or(last());
        chosen.set(match event.key().as_str() {
            "ArrowLeft" => Some(at.saturating_sub(1)),
            "ArrowRight" => Some(last().min(at + 1)),
            "Home" => Some(0),
            "End" => Some(last()),
            "Escape" => None,
            _ => return,
        });
        event.prevent_default();
    };
    let tooltip = move || {
        let at = chosen.get()?;
        let ((x, y), point) = points.with(|points| positions(points).get(at).copied().zip(points.get(at).cloned()))?;
        Some(view! {
            <svg aria-hidden="true">
                <line class="cursor" x1=percent(x) x2=percent(x) y1="0" y2="100%" />
                <circle cx=percent(x) cy=percent(y) r="4.5" />
            </svg>
            <p class="tooltip card" class:flipped={x > 55.0} style:left=percent(x)>
                <span class="note">{point.label}</span> " " <b>{count_of(point.clicks, "click")}</b>
            </p>
        })
    };
    let row =
        |point: &Point| view! { <tr><th scope="row">{point.label.clone()}</th><td>{grouped(point.clicks)}</td></tr> };
    view! {
        <div
            class="chart"
            node_ref=plot
            tabindex="0"
            role="group"
            aria-label="Click chart. The arrow keys read its values."
            on:pointermove=point_at
            on:pointerdown=point_at
            on:pointerleave=move |event| chosen.update(|chosen| *chosen = chosen.filter(|_| event.pointer_type() == "touch"))
            on:focus=move |_| chosen.update(|chosen| *chosen = chosen.or(Some(last())))
            on:blur=move |_| chosen.set(None)
            on:keydown=step
        >
            {move || points.with(|points| drawing(points))}
            <div aria-live="polite">{tooltip}</div>
        </div>
        <div class="visually-hidden">
            <table>
                <caption>"Clicks over time"</caption>
                <thead><tr><th scope="col">"Time"</th><th scope="col">{counted}</th></tr></thead>
                <tbody>{move || points.with(|points| points.iter().map(row).collect_view())}</tbody>
            </table>
        </div>
    }
}

/// Text is placed in percent and the curve is stretched, so the chart fits any width without a script.
fn drawing(points: &[Point]) -> AnyView {
    let (positions, mut line) = (positions(points), String::new());
    for (at, (x, y)) in positions.iter().enumerate() {
        let _ = write!(line, "{}{x:.2} {y:.2}", if at == 0 { 'M' } else { 'L' });
    }
    let step = grid_step(points.iter().map(|point| point.clicks).max().unwrap_or(0));
    let grid = (0..=GRID_LINES).map(|number| {
        let y = percent(100.0 - (number * 100 / GRID_LINES) as f64);
        view! {
            <line class="grid" x1="0" x2="100%" y1=y.clone() y2=y.clone() />
            <text class="scale" x="-8" y=y dy="4">{short(number * step)}</text>
        }
    });
    let ticks = points.iter().zip(&positions).step_by(points.len().div_ceil(TICKS).max(1));
    let ticks = ticks
        .map(|(point, (x, _))| view! { <text class="tick" x=percent(*x) y="100%" dy="20">{point.tick.clone()}</text> });
    let lone = (positions.len() == 1).then(|| view! { <circle cx="50%" cy=percent(positions[0].1) r="4.5" /> });
    let area = (positions.len() > 1).then(|| format!("{line}V100H0z"));
    view! {
        <svg aria-hidden="true">
            {grid.collect_view()}
            <g>{ticks.collect_view()}</g>
            <svg viewBox="0 0 100 100" preserveAspectRatio="none">
                <path class="area" d=area />
                <path class="line" d=line />
            </svg>
            {lone}
        </svg>
    }
    .into_any()
}
