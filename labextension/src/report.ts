/** One report, or the live view of a running kernel. */
import { TranslationBundle } from '@jupyterlab/translation';

import { IPlace, IReport } from './api';
import { ChartView } from './charts';
import { Child, button, element, localTime, redraw, withCode } from './dom';

export interface IReportActions {
  jump(report: IReport, place: IPlace): Promise<void>;
  watchAll(): Promise<void>;
}

export function confidenceBadge(report: IReport, trans: TranslationBundle): HTMLElement {
  const names = {
    confirmed: trans.__('confirmed'),
    likely: trans.__('likely'),
    unknown: trans.__('unknown')
  };
  const text = report.live ? trans.__('live') : names[report.confidence];
  return element('span', 'tfw-badge', text);
}

export class ReportView {
  readonly node = element('article', 'tfw-report');
  private readonly charts: ChartView;
  private readonly opened = new Map<string, boolean>();

  constructor(
    private readonly trans: TranslationBundle,
    private readonly actions: IReportActions
  ) {
    this.charts = new ChartView(trans);
  }

  show(report: IReport, watchesAll: boolean): void {
    const trans = this.trans;
    const headline = element('h2', 'tfw-headline', report.headline);
    headline.tabIndex = -1;
    const survived = !report.fatal && !report.live && trans.__('survived');
    const byline = [survived, report.label, report.path, localTime(report.time)].filter(Boolean);
    this.node.dataset.state = report.live ? 'live' : report.fatal ? 'fatal' : 'survived';
    redraw(
      this.node,
      element(
        'header',
        'tfw-verdict',
        headline,
        element('div', 'tfw-byline', confidenceBadge(report, trans), byline.join(' · '))
      ),
      ...this.where(report),
      this.list(trans.__('Try'), report.fixes),
      report.kind === 'outside' && this.offer(watchesAll),
      this.charts.show(report.charts),
      this.list(trans.__('Evidence'), report.evidence),
      this.list(trans.__('Ranks'), report.ranks),
      this.list(trans.__('Ruled out'), report.ruled_out),
      this.list(trans.__('Not checked'), report.not_checked),
      ...this.appendices(report)
    );
  }

  private where(report: IReport): Child[] {
    const { location, running_cell: running, progress } = report;
    const isElsewhere = running && running.cell_source !== location?.cell_source;
    const caller = running?.line
      ? this.trans.__('Called from %1', running.text)
      : this.trans.__('While %1 was running', running?.text);
    return [
      location && this.place(report, location, location.text),
      isElsewhere && this.place(report, running, caller),
      progress && element('p', 'tfw-progress', this.trans.__('At %1', progress.text))
    ];
  }

  private place(report: IReport, place: IPlace, text: string): HTMLElement {
    const canJump = place.users && (!place.file || place.path);
    const label = canJump
      ? button('tfw-link', () => this.actions.jump(report, place), text)
      : element('span', 'tfw-dim', text);
    return element('div', 'tfw-place', label, place.source && element('pre', '', place.source));
  }

  private list(title: string, items: string[]): Child {
    const rows = items.map(item => element('li', '', ...withCode(item)));
    return (
      rows.length > 0 &&
      element('section', '', element('h3', '', title), element('ul', '', ...rows))
    );
  }

  private offer(watchesAll: boolean): HTMLElement {
    const trans = this.trans;
    const action = watchesAll
      ? trans.__('Every Python kernel that starts from now on is watched in full.')
      : button(
          'jp-mod-styled jp-mod-accept',
          () => this.actions.watchAll(),
          trans.__('Watch all my kernels')
        );
    return element('p', 'tfw-offer', action);
  }

  private appendices(report: IReport): Child[] {
    const trans = this.trans;
    const pre = (text?: string | null) => (text?.trim() ? [element('pre', '', text)] : []);
    const facts = Object.entries({ ...report.environment, ...report.packages });
    const frames = report.stack.map(each => this.place(report, each, each.text));
    const output = pre(report.last_output);
    if (!output.length && report.last_output !== null) {
      output.push(element('pre', 'tfw-dim', trans.__('Native code printed nothing.')));
    }
    return [
      this.details('stack', trans.__('Stack'), frames, frames.length <= 6),
      this.details('cell', trans.__('The cell as it ran'), this.cellAsItRan(report), false),
      this.details(
        'native',
        trans.__('Native stack'),
        pre(report.native?.frames.join('\n')),
        false
      ),
      this.details('output', trans.__('Last output'), output, !report.live),
      this.details(
        'environment',
        trans.__('Environment'),
        pre(facts.map(([name, value]) => `${name}: ${value}`).join('\n')),
        false
      )
    ];
  }

  private cellAsItRan(report: IReport): HTMLElement[] {
    const places = [report.location, report.running_cell].filter(each => each?.cell_source);
    const distinct = places.filter((each, i) => !i || each?.cell_source !== places[0]?.cell_source);
    return distinct.map(place => {
      const lines = (place?.cell_source ?? '').split('\n').map((text, i) => {
        return element(i + 1 === place?.line ? 'mark' : 'span', '', `${text}\n`);
      });
      return element('pre', 'tfw-cell-source', ...lines);
    });
  }

  private details(key: string, title: string, content: HTMLElement[], open: boolean): Child {
    const node = element('details', `tfw-${key}`, element('summary', '', title), ...content);
    node.open = this.opened.get(key) ?? open;
    node.addEventListener('toggle', () => this.opened.set(key, node.open));
    return content.length > 0 && node;
  }

  /** For a cell that has been edited or deleted since. */
  revealCellAsItRan(): void {
    const details = this.node.querySelector<HTMLDetailsElement>('details.tfw-cell');
    if (details) {
      details.open = true;
      details.scrollIntoView({ block: 'nearest' });
    }
  }
}
