/** Build elements. Strings always become text nodes, so recorded text cannot become markup. */
import { LabIcon } from '@jupyterlab/ui-components';

export type Child = Node | string | null | undefined | false;

export const pulseIcon = new LabIcon({
  name: 'tfwatch:pulse',
  svgstr:
    '<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24"><path class="jp-icon3" fill="#616161" d="M9.2 3l4.6 13.2 2-5.2H23v2h-5.8l-3.5 9L9 8.6 7.2 13H1v-2h4.9z"/></svg>'
});

export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter((child): child is Node | string => Boolean(child)));
  return node;
}

export function button(className: string, onClick: () => unknown, ...children: Child[]) {
  const node = element('button', className, ...children);
  node.type = 'button';
  node.addEventListener('click', () => void onClick());
  return node;
}

export function iconButton(icon: LabIcon, label: string, onClick: () => unknown) {
  const node = button('tfw-icon-button', onClick, icon.element({ tag: 'span' }));
  node.title = label;
  node.setAttribute('aria-label', label);
  return node;
}

export function toggle(label: string, pressed: boolean, onClick: () => unknown) {
  const node = button('tfw-toggle', onClick, label);
  node.setAttribute('aria-pressed', String(pressed));
  return node;
}

/** Text in which `backticks` mark code. */
export function withCode(text: string): Child[] {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? element('code', '', part) : part));
}

/** Replace the children, leaving the keyboard focus on the same control. */
export function redraw(parent: HTMLElement, ...children: Child[]): void {
  const controls = () => [...parent.querySelectorAll<HTMLElement>('button, summary, [tabindex]')];
  const focused = controls().indexOf(document.activeElement as HTMLElement);
  parent.replaceChildren(...element('div', '', ...children).childNodes);
  controls()[focused]?.focus({ preventScroll: true });
}

export function localTime(iso: string): string {
  return new Date(iso).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
}
