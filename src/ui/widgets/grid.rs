//! A scrolling table of rows that never cuts a cell: where space is short, whole columns go.

use ratatui::buffer::Buffer;
use ratatui::layout::{Alignment, Rect};
use ratatui::text::{Line, Span};

use super::panel::{corner_note, position, stack};
use crate::ui::item::Item;
use crate::ui::layout::{Layout, Target, take_bottom, take_left, take_top};
use crate::ui::rows::Row;
use crate::ui::scene::Scene;
use crate::ui::sort::Sort;
use crate::ui::theme::{ACCENT, FAINT, PLAIN, SELECTED, STRONG};

type Draw<'a, R> = Box<dyn Fn(&R, u16) -> Line<'static> + 'a>;

pub type Column<'a> = ColumnOf<'a, Row<'a>>;

/// A column of a table whose rows are of type `R`.
pub struct ColumnOf<'a, R> {
    title: String,
    draw: Draw<'a, R>,
    /// The column's minimum width, so that the columns do not move when values change.
    width: u16,
    /// A chart takes spare room up to this width.
    stretch: u16,
    /// Where space is short, the highest rank is dropped first. Rank 0 always stays.
    rank: u8,
    alignment: Alignment,
    sort: Option<Sort>,
}

impl<'a> Column<'a> {
    /// Makes the column that shows each row's symbol and name.
    pub fn names(title: &str, scene: &'a Scene<'a>) -> Self {
        Self::new(format!("   {title}"), 0, |row| name(scene, row)).sorted(Sort::NAME)
    }
}

impl<'a, R: 'a> ColumnOf<'a, R> {
    pub fn new<L: Into<Line<'static>>>(
        title: impl Into<String>,
        rank: u8,
        cell: impl Fn(&R) -> L + 'a,
    ) -> Self {
        let draw = Box::new(move |row: &R, _| cell(row).into());
        Self {
            title: title.into(),
            draw,
            width: 0,
            stretch: 0,
            rank,
            alignment: Alignment::Left,
            sort: None,
        }
    }

    /// Makes a chart column, whose cells are drawn once its width is known.
    pub fn chart(
        rank: u8,
        width: u16,
        stretch: u16,
        draw: impl Fn(&R, u16) -> Line<'static> + 'a,
    ) -> Self {
        Self { draw: Box::new(draw), width, stretch, ..Self::new("", rank, |_| "") }
    }

    pub fn titled(self, title: String) -> Self {
        Self { title, ..self }
    }

    pub fn at_least(self, width: u16) -> Self {
        Self { width, ..self }
    }

    pub fn right(self) -> Self {
        Self { alignment: Alignment::Right, ..self }
    }

    pub fn sorted(self, sort: Sort) -> Self {
        Self { sort: Some(sort), ..self }
    }

    fn write(&self, cell: Line, mut place: Rect, buffer: &mut Buffer) {
        if self.alignment == Alignment::Right {
            take_left(&mut place, self.width.saturating_sub(cell.width() as u16));
        }
        stack([cell], place, buffer);
    }
}

pub fn name(scene: &Scene, row: &Row) -> Line<'static> {
    let (symbol, style) = scene.symbol(row.item);
    let is_selected = scene.selected_item().map(Item::key) == Some(row.item.key());
    let mut line = Line::from_iter([
        Span::styled(if is_selected { "▸" } else { " " }, ACCENT),
        Span::styled(symbol, style),
        Span::styled(if row.is_nested { " └ " } else { " " }, FAINT),
        Span::styled(row.item.name(), if is_selected { SELECTED } else { PLAIN }),
    ]);
    line.extend((row.folded > 0).then(|| Span::styled(format!(" +{}", row.folded), FAINT)));
    line
}

pub fn or_faint_dash(text: Option<impl ToString>) -> Span<'static> {
    text.map_or(Span::styled("-", FAINT), |text| Span::raw(text.to_string()))
}

/// Returns the table's height. It leaves `reserved` lines free if the screen can spare them.
pub fn height(scene: &Scene, area: Rect, reserved: u16) -> u16 {
    const FEWEST_ROWS: u16 = 9;
    let wanted = u16::try_from(scene.rows.len() + 1).unwrap_or(u16::MAX);
    wanted.min(if area.height >= FEWEST_ROWS + reserved {
        area.height - reserved
    } else {
        area.height
    })
}

pub fn draw<'a>(
    scene: &Scene<'a>,
    columns: Vec<Column<'a>>,
    layout: &mut Layout,
    area: Rect,
    buffer: &mut Buffer,
) {
    let place = |layout: &mut Layout, row: &Row, place| layout.place_row(row.item, place);
    let list =
        List { rows: scene.rows, selected: scene.selected, sort: scene.controls.sort, place };
    draw_list(list, columns, layout, area, buffer);
}

/// Rows of any kind.
pub struct List<'a, R> {
    pub rows: &'a [R],
    pub selected: usize,
    pub sort: Sort,
    /// Notes where a row was drawn.
    pub place: fn(&mut Layout, &R, Rect),
}

pub fn draw_list<'a, R: 'a>(
    list: List<R>,
    columns: Vec<ColumnOf<'a, R>>,
    layout: &mut Layout,
    mut area: Rect,
    buffer: &mut Buffer,
) {
    let has_titles = u16::from(area.height > 1);
    let titles = take_top(&mut area, has_titles);
    let overflows = list.rows.len() > area.height.into() && area.height > 3;
    let footer = take_bottom(&mut area, overflows.into());
    let rows = &list.rows[layout.window(list.rows.len(), list.selected, area.height)];
    corner_note(&position(layout.first_row, layout.page, list.rows.len()), footer, buffer);
    rows.iter().zip(area.rows()).for_each(|(row, place)| (list.place)(layout, row, place));

    let mut fitted: Vec<_> =
        columns.into_iter().map(|column| Fitted::measure(column, rows)).collect();
    let gap = fit(&mut fitted, area.width.saturating_sub(1));
    layout.has_bars = fitted.iter().any(|fitted| fitted.column.stretch > 0);
    let mut rest = titles.union(area);
    for Fitted { column, cells } in fitted {
        let mut place = take_left(&mut rest, column.width);
        take_left(&mut rest, gap);
        let head = take_top(&mut place, has_titles);
        let is_sorted = column.sort == Some(list.sort) && list.sort != Sort::NAME;
        let title = Span::styled(
            &*column.title,
            match column.stretch {
                0 if is_sorted => STRONG.underlined(),
                0 => STRONG,
                _ => FAINT,
            },
        );
        column.write(title.into(), head, buffer);
        layout.targets.extend(column.sort.map(|sort| (head, Target::Sort(sort))));
        for ((row, cell), place) in rows.iter().zip(cells).zip(place.rows()) {
            column.write(cell.unwrap_or_else(|| (column.draw)(row, column.width)), place, buffer);
        }
    }
}

struct Fitted<'a, R> {
    column: ColumnOf<'a, R>,
    /// The cell of each row. It is `None` for a chart, which is drawn once its width is known.
    cells: Vec<Option<Line<'static>>>,
}

impl<'a, R> Fitted<'a, R> {
    fn measure(mut column: ColumnOf<'a, R>, rows: &[R]) -> Self {
        let cells: Vec<_> =
            rows.iter().map(|row| (column.stretch == 0).then(|| (column.draw)(row, 0))).collect();
        let widest = cells.iter().flatten().map(Line::width).chain([column.title.len()]).max();
        column.width = column.width.max(widest.unwrap_or(0).min(1000) as u16);
        Self { column, cells }
    }
}

/// Drops columns until the rest fit, shares out what is left, and returns the gap between them.
fn fit<R>(columns: &mut Vec<Fitted<R>>, width: u16) -> u16 {
    let needed = |columns: &[Fitted<R>], gap: u16| {
        columns.iter().map(|fitted| fitted.column.width + gap).sum::<u16>().saturating_sub(gap)
    };
    while needed(columns, 1) > width
        && let Some(rank @ 1..) = columns.iter().map(|fitted| fitted.column.rank).max()
    {
        columns.retain(|fitted| fitted.column.rank < rank);
    }
    let charts = columns.iter().filter(|fitted| fitted.column.stretch > 0).count() as u16;
    // Bars need the room more than gaps do.
    let gap = if needed(columns, 2) + 6 * charts <= width { 2 } else { 1 };
    let share = width.saturating_sub(needed(columns, gap)).checked_div(charts).unwrap_or(0);
    for Fitted { column, .. } in columns {
        column.width = (column.width + share).min(column.stretch).max(column.width);
    }
    gap
}
