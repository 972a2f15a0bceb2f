/** Find, mark and jump to the cells that a report names. The notebook's model is never changed. */
import { StateEffect, StateField } from '@codemirror/state';
import { Decoration, DecorationSet, EditorView } from '@codemirror/view';
import { JupyterFrontEnd } from '@jupyterlab/application';
import { Cell, CodeCell } from '@jupyterlab/cells';
import { CodeMirrorEditor } from '@jupyterlab/codemirror';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { FileEditor } from '@jupyterlab/fileeditor';
import { INotebookTracker, NotebookActions, NotebookPanel } from '@jupyterlab/notebook';
import { TranslationBundle } from '@jupyterlab/translation';

import { IPlace, IReport } from './api';
import { Model } from './model';

const FATAL_CELL = 'tfw-fatal-cell';
const fatalLine = Decoration.line({ class: 'tfw-fatal-line' });
const setLine = StateEffect.define<number | null>();
const highlight = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(value, change) {
    const chosen = change.effects.find(effect => effect.is(setLine));
    if (chosen) {
      const line = chosen.value;
      return line && line <= change.newDoc.lines
        ? Decoration.set([fatalLine.range(change.newDoc.line(line).from)])
        : Decoration.none;
    }
    return change.docChanged ? Decoration.none : value;
  },
  provide: field => EditorView.decorations.from(field)
});

async function highlightLine(cell: Cell, line: number | null): Promise<void> {
  await cell.ready; // a cell outside the viewport has no editor yet
  const editor = cell.editor;
  if (editor instanceof CodeMirrorEditor && !cell.isDisposed) {
    if (editor.state.field(highlight, false) === undefined) {
      editor.injectExtension(highlight);
    }
    editor.editor.dispatch({ effects: setLine.of(line) });
  }
}

function findCell(panel: NotebookPanel, place: IPlace): Cell | undefined {
  const cells = panel.content.widgets;
  // Older notebook formats get new cell ids each time they are opened.
  return (
    cells.find(cell => cell.model.id === place.cell_id) ??
    cells.find(cell => cell.model.sharedModel.getSource() === place.cell_source)
  );
}

function lineIsUnchanged(cell: Cell, place: IPlace): boolean {
  const lines = cell.model.sharedModel.getSource().split('\n');
  return place.line !== null && lines[place.line - 1]?.trim() === place.source;
}

export class Cells {
  private readonly marked = new Map<NotebookPanel, { id: string; cells: Cell[] }>();

  constructor(
    private readonly app: JupyterFrontEnd,
    private readonly model: Model,
    private readonly notebooks: INotebookTracker,
    private readonly documents: IDocumentManager,
    private readonly trans: TranslationBundle
  ) {
    model.changed.connect(() => notebooks.forEach(panel => void this.restore(panel)));
    notebooks.widgetAdded.connect((_, panel) => {
      panel.disposed.connect(() => this.marked.delete(panel));
      void this.restore(panel);
    });
    NotebookActions.executionScheduled.connect((_, { cell }) => this.unmark(cell));
  }

  mark(panel: NotebookPanel, report: IReport): void {
    this.clear(panel, report.id);
    if (!this.model.settings.markCell) {
      return;
    }
    for (const place of [report.running_cell, report.location]) {
      const cell = place && !place.file ? findCell(panel, place) : undefined;
      if (!place || !cell) {
        continue;
      }
      this.marked.get(panel)?.cells.push(cell);
      if (place === report.running_cell) {
        cell.addClass(FATAL_CELL);
        cell.node.dataset.tfwNote = this.trans.__('The kernel died here. %1', report.headline);
      }
      if (lineIsUnchanged(cell, place)) {
        void highlightLine(cell, place.line);
      }
    }
  }

  async jump(report: IReport, place: IPlace): Promise<boolean> {
    if (place.path) {
      const opened = this.documents.openOrReveal(place.path);
      await opened?.context.ready;
      if (opened?.content instanceof FileEditor && place.line) {
        const editor = opened.content.editor;
        const position = { line: Math.min(place.line, editor.lineCount) - 1, column: 0 };
        editor.setCursorPosition(position);
        editor.revealPosition(position);
        editor.focus();
      }
      return true;
    }
    const panel = await this.notebookOf(report);
    const cell = panel && findCell(panel, place);
    if (!panel || !cell) {
      return false;
    }
    this.app.shell.activateById(panel.id);
    panel.content.activeCellIndex = panel.content.widgets.indexOf(cell);
    await panel.content.scrollToCell(cell, 'center');
    await cell.ready;
    if (place.line && lineIsUnchanged(cell, place)) {
      await highlightLine(cell, place.line);
      cell.editor?.setCursorPosition({ line: place.line - 1, column: 0 });
      return true;
    }
    return cell.model.sharedModel.getSource() === place.cell_source;
  }

  private async notebookOf(report: IReport): Promise<NotebookPanel | undefined> {
    const panel =
      this.notebooks.find(each => each.context.localPath === report.path) ??
      this.notebooks.find(each => each.sessionContext.session?.kernel?.id === report.kernel_id) ??
      (report.path?.endsWith('.ipynb') ? this.documents.openOrReveal(report.path) : undefined);
    await panel?.context.ready;
    return panel instanceof NotebookPanel ? panel : undefined;
  }

  /** After a reload, mark the cell of the last death again, unless it has been run since. */
  private async restore(panel: NotebookPanel): Promise<void> {
    await panel.context.ready;
    const path = panel.context.localPath;
    const latest = this.model.incidents?.find(each => each.fatal && each.path === path);
    if (!latest || !this.model.settings.markCell) {
      this.clear(panel, '');
    } else if (this.marked.get(panel)?.id !== latest.id) {
      this.clear(panel, latest.id);
      const report = await this.model.api.report(latest.id).catch(() => null);
      const running = report?.running_cell;
      const cell = running && findCell(panel, running);
      if (report && cell instanceof CodeCell && !panel.isDisposed) {
        const unchanged = cell.model.sharedModel.getSource() === running?.cell_source;
        if (unchanged && (!latest.seen || cell.model.executionCount === null)) {
          this.mark(panel, report);
        }
      }
    }
  }

  private clear(panel: NotebookPanel, id: string): void {
    this.marked.get(panel)?.cells.forEach(cell => this.strip(cell));
    this.marked.set(panel, { id, cells: [] });
  }

  private unmark(cell: Cell): void {
    for (const [panel, { id, cells }] of this.marked) {
      if (cells[0] === cell) {
        this.clear(panel, id);
      }
    }
  }

  private strip(cell: Cell): void {
    if (!cell.isDisposed) {
      cell.removeClass(FATAL_CELL);
      delete cell.node.dataset.tfwNote;
      void highlightLine(cell, null);
    }
  }
}
