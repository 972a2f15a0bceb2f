/** The sidebar: the list of incidents, or one report. */
import { Clipboard, Dialog, Notification, showDialog } from '@jupyterlab/apputils';
import { INotebookTracker } from '@jupyterlab/notebook';
import { TranslationBundle } from '@jupyterlab/translation';
import { caretLeftIcon, copyIcon, deleteIcon, downloadIcon } from '@jupyterlab/ui-components';
import { Widget } from '@lumino/widgets';

import { IPlace, IReport, messageOf } from './api';
import { button, element, iconButton, pulseIcon, redraw, toggle } from './dom';
import { errorState, incidentList } from './list';
import { Model } from './model';
import { ReportView } from './report';

const LIVE_REFRESH_MS = 2000;
const RESIZE_SETTLE_MS = 200;

/** Resolves to false where the cell is no longer as it ran. */
export type Jump = (report: IReport, place: IPlace) => Promise<boolean>;

export class Panel extends Widget {
  /** The report on show, or null for the list. */
  reportId: string | null = null;

  private readonly bar = element('div', 'tfw-bar');
  private readonly body = element('div', 'tfw-body');
  private view: ReportView | null = null;
  private onlyThisNotebook = true;
  private timer = 0;
  private drawnWidth = 0;

  constructor(
    private readonly model: Model,
    private readonly notebooks: INotebookTracker,
    private readonly jump: Jump,
    private readonly trans: TranslationBundle
  ) {
    super();
    this.id = 'tfwatch-panel';
    this.addClass('tfw-panel');
    this.title.icon = pulseIcon;
    this.title.caption = trans.__('Kernel post-mortems (tfwatch)');
    this.node.setAttribute('role', 'region');
    this.node.setAttribute('aria-label', this.title.caption);
    this.node.append(this.bar, this.body);
    model.changed.connect(this.drawList, this);
    notebooks.currentChanged.connect(this.drawList, this);
    this.drawList();
  }

  showList(): void {
    this.reportId = this.view = null;
    this.drawList();
  }

  async showReport(id: string, takeFocus = false): Promise<void> {
    this.reportId = id;
    const view = (this.view = new ReportView(this.trans, {
      jump: async (report, place) => {
        if (!(await this.jump(report, place))) {
          view.revealCellAsItRan();
        }
      },
      watchAll: () => this.setWatchesAll(true)
    }));
    await this.loadReport();
    this.body.scrollTop = 0;
    if (takeFocus) {
      view.node.querySelector('h2')?.focus();
    }
  }

  setWatchesAll(enabled: boolean): Promise<void> {
    return this.attempt(async () => {
      await this.model.api.setWatchesAll(enabled);
      await this.model.refresh();
      await this.loadReport();
    });
  }

  copyAsMarkdown(): Promise<void> {
    return this.withReport(async id => {
      const text = await this.model.api.export(id, 'markdown');
      try {
        await navigator.clipboard.writeText(text);
      } catch {
        Clipboard.copyToSystem(text); // a page served over plain HTTP has no clipboard API
      }
      Notification.success(this.trans.__('Copied as Markdown.'), { autoClose: 2000 });
    });
  }

  saveAsHtml(): Promise<void> {
    return this.withReport(async id => {
      const page = new Blob([await this.model.api.export(id, 'html')], { type: 'text/html' });
      const link = element('a', '');
      link.href = URL.createObjectURL(page);
      link.download = `tfwatch-${id}.html`;
      link.click();
      window.setTimeout(() => URL.revokeObjectURL(link.href), 10000);
    });
  }

  protected override onAfterShow(): void {
    this.reloadIn(0);
  }

  protected override onResize(): void {
    if (Math.abs(this.chartWidth() - this.drawnWidth) > 16) {
      this.reloadIn(RESIZE_SETTLE_MS);
    }
  }

  private deleteReport(): Promise<void> {
    const trans = this.trans;
    return this.withReport(async id => {
      const answer = await showDialog({
        title: trans.__('Delete this report?'),
        body: trans.__('Its record is deleted from disk, and cannot be brought back.'),
        buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: trans.__('Delete') })]
      });
      if (answer.button.accept) {
        await this.model.api.delete(id);
        await this.model.refresh();
        this.showList();
      }
    });
  }

  private async withReport(action: (id: string) => Promise<void>): Promise<void> {
    const id = this.reportId;
    if (id) {
      await this.attempt(() => action(id));
    }
  }

  private async attempt(action: () => Promise<void>): Promise<void> {
    try {
      await action();
    } catch (error) {
      Notification.error(this.trans.__('tfwatch: %1', messageOf(error)), { autoClose: 8000 });
    }
  }

  private chartWidth(): number {
    return Math.min(900, Math.max(240, (this.node.clientWidth || 344) - 32));
  }

  private reloadIn(milliseconds: number): void {
    window.clearTimeout(this.timer);
    this.timer = window.setTimeout(() => this.isVisible && void this.loadReport(), milliseconds);
  }

  private async loadReport(): Promise<void> {
    const { reportId: id, view, trans } = this;
    if (!id || !view) {
      return;
    }
    this.drawnWidth = this.chartWidth();
    const result = await this.model.api.report(id, this.drawnWidth).catch(messageOf);
    if (view !== this.view) {
      return;
    }
    const failed = typeof result === 'string';
    const tools = [
      iconButton(copyIcon, trans.__('Copy as Markdown'), () => this.copyAsMarkdown()),
      iconButton(downloadIcon, trans.__('Save as HTML'), () => this.saveAsHtml()),
      !failed &&
        !result.live &&
        iconButton(deleteIcon, trans.__('Delete'), () => this.deleteReport())
    ];
    const icon = caretLeftIcon.element({ tag: 'span' });
    const back = button('tfw-back', () => this.showList(), icon, trans.__('Incidents'));
    redraw(this.bar, back, !failed && element('span', 'tfw-tools', ...tools));
    if (failed) {
      redraw(
        this.body,
        errorState(result, () => this.loadReport(), trans)
      );
      return;
    }
    view.show(result, this.model.watchesAll);
    if (view.node.parentNode !== this.body) {
      this.body.replaceChildren(view.node);
    }
    if (result.live) {
      this.reloadIn(LIVE_REFRESH_MS);
    }
  }

  private drawList(): void {
    if (this.reportId) {
      return;
    }
    const { model, trans } = this;
    const current = this.notebooks.currentWidget?.context.localPath ?? null;
    const notebook = this.onlyThisNotebook ? current : null;
    const scope = (label: string, only: boolean) =>
      toggle(label, only === (notebook !== null), () => {
        this.onlyThisNotebook = only;
        this.drawList();
      });
    const scopes = [
      current && scope(trans.__('This notebook'), true),
      scope(trans.__('All'), false)
    ];
    redraw(this.bar, element('h2', '', trans.__('Incidents')), element('span', '', ...scopes));

    const watchAll = toggle(trans.__('Watch all my kernels'), model.watchesAll, () =>
      this.setWatchesAll(!model.watchesAll)
    );
    const open = (id: string) => void this.showReport(id, true);
    redraw(
      this.body,
      incidentList(model, notebook, open, trans),
      !model.error && element('p', 'tfw-footer', watchAll)
    );
  }
}
