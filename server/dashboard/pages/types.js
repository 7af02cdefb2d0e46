// Types for tsc; no page loads this file. Most are the answers that docs/server-api.md describes.
export {};

/**
 * What a screen is asked to show.
 * @typedef {object} View
 * @property {string} server its URL as games reach it, without a slash at the end
 * @property {string} app
 * @property {boolean} admin
 * @property {Choices} choices
 * @property {{since?: string, until?: string, version?: string, scene?: string, device?: string, gpu?: string}} filter
 * @property {import('./address.js').Parameters} parameters all of the URL's
 */

/** @typedef {{title: string, content: import('./dom.js').Content}} Page */

/** @typedef {{role: string, apps: {name: string, last_day?: string}[]}} Apps */

/**
 * @typedef {object} Choices
 * @property {string} [first_day]
 * @property {string} [last_day]
 * @property {{name: string, established: boolean}[]} versions
 * @property {string[]} scenes
 * @property {string[]} devices
 * @property {string[]} gpus
 */

/**
 * @typedef {'time_lost_s_per_hour' | 'hiccups_per_hour' | 'slow_sessions_percent' | 'hangs_per_hour' |
 *   'abnormal_ends_percent' | 'p50_ms' | 'p95_ms' | 'p99_ms' | 'p99_9_ms'} Metric
 * @typedef {Partial<Record<Metric, number>> & {sessions: number, frames: number,
 *   played_s: number, hiccups: number, lost_ms: number, hangs: number}} Figures
 * @typedef {Figures & {day: string}} Day
 * @typedef {Figures & {version?: string, established: boolean, days: Day[]}} Version
 * @typedef {Figures & {players: number, players_estimated?: boolean, causes: Record<string, number>,
 *   estimates: {sessions: number, played_s: number}, days: Day[], versions: Version[]}} Overview
 */

/**
 * @typedef {{function: string | null, file: string | null, line: number | null}} Place
 * @typedef {Place & {module: string | null, inlined: boolean, of_game: boolean}} Frame
 * @typedef {{module: string, build_id: string | null}} Module
 * @typedef {Place & {id: string, cause: string, zone?: string}} Culprit
 */

/**
 * @typedef {object} StutterMembers
 * @property {'named' | 'unnamed' | 'no_stack' | 'unexplained'} kind
 * @property {'new' | 'ongoing' | 'resolved' | 'regressed'} status
 * @property {number} count
 * @property {number} lost_ms
 * @property {number | null} worst_ms
 * @property {number | null} sessions
 * @property {number} [players]
 * @property {boolean} [players_estimated]
 * @property {string} [first_version]
 * @property {string} [last_version]
 * @property {string} [resolved_in]
 * @property {string} [regressed_in]
 * @property {Frame[]} stack
 * @property {string} [stack_missing]
 * @property {string} [waited_file]
 * @property {Place & {thread: string | null, stack: Frame[]}} [holder]
 * @property {Module[]} [missing_symbols]
 * @property {{day: string, lost_ms: number}[]} [trend]
 * @typedef {Culprit & StutterMembers} Stutter
 */

/**
 * @typedef {{stutters: Stutter[], total: number, lost_ms: number, missing_symbols?: Module[]}} Stutters
 * @typedef {{value?: string, count: number, lost_ms: number, time_lost_s_per_hour?: number}} Share
 * @typedef {{id: string, started: string, version?: string, device?: string, gpu?: string, lost_ms: number}} Played
 * @typedef {Stutter & Record<'by_version' | 'by_scene' | 'by_device' | 'by_gpu', Share[]> & {
 *   days: (Share & {day: string})[], waited_files: {value: string, lost_ms: number}[],
 *   examples: (Played & {count: number, worst_ms: number})[]}} WholeStutter
 */

/**
 * @typedef {{value?: string, rest?: 'other' | 'none'}} Group
 * @typedef {{value?: number, low?: number, high?: number}} Estimate
 * @typedef {{a: Estimate, b: Estimate, change_percent: Estimate, confidence_percent: number, verdict: string}} Finding
 * @typedef {{name: string, sessions: number, hours: number}} Side
 * @typedef {{count: number, time_lost_s_per_hour?: number}} StutterSide
 * @typedef {{verdict: string, a: Side, b: Side, warnings: string[], metrics: Record<string, Finding>,
 *   groups: (Group & {metrics: Record<string, Finding>})[],
 *   stutters?: (Culprit & {change: string, a: StutterSide, b: StutterSide})[]}} Comparison
 * @typedef {Group & Figures} Cell
 * @typedef {{rows: (Cell & {cells: Cell[]})[], columns: Cell[]}} Breakdown
 */

/**
 * @typedef {Played & {anonymous_id?: string, end_reason?: string, slow: boolean, played_s: number, hiccups: number,
 *   hangs: number}} Session
 * @typedef {{from_s: number, played_s: number, scene?: string, hiccups: number, p50_ms?: number, p99_ms?: number,
 *   max_ms?: number, threshold_ms?: number, memory_mib?: number}} ReportWindow
 * @typedef {{type: 'hiccup' | 'hang', at_s: number, duration_ms: number, count?: number, cause?: string,
 *   scene?: string, stutter?: string, title?: string}} Moment
 * @typedef {Session & Figures & {cpu?: string, source?: string, frames_not_covered?: number,
 *   causes: Record<string, number>, scenes: Cell[], windows: ReportWindow[], moments: Moment[],
 *   truncated: boolean}} WholeSession
 * @typedef {{total: number, reasons: {reason: string, count: number, last_seen: string}[]}} Invalid
 */

/**
 * @typedef {Record<string, unknown>} Limits
 * @typedef {Limits & {versions?: Record<string, Limits>}} RemoteSettings
 * @typedef {{sessions: number, events: number}} PlayerData
 */
