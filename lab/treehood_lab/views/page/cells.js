// A typed cell, read as `predict` reads a file's. The rules are those of treehood/tables, and a
// test holds the two together. Each reader gives the encoded value, NaN for a gap, or a CellFault.

const UNSEEN = -1;

class CellFault {
  constructor(message) {
    this.message = message;
  }
}

function tidyText(text) {
  return text.normalize("NFC").replace(/[\u00a0\u2009\u202f]/g, " ").replace(/[\u200b\ufeff]/g, "").trim();
}

// Numbers

const PLAIN_NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const SIGN = /^([-+−]?)[$€£¥₹] ?| ?[$€£¥₹%]$/g;
const TIME_OF_DAY = /^(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])m)?$/i;
// By decimal mark: 1,234,567, or 12,34,567 as in India.
const GROUPED = {
  ".": /^[-+]?(?:[1-9]\d{0,2}([ '’,])\d{3}(?:\1\d{3})*|[1-9]\d?(,)(?:\d\d\2)+\d{3})(?:\.\d*)?$/,
  ",": /^[-+]?(?:[1-9]\d{0,2}([ '’.])\d{3}(?:\1\d{3})*|[1-9]\d?(\.)(?:\d\d\2)+\d{3})(?:,\d*)?$/,
};

// Unicode lays out each script's digits in a run that starts at its zero.
function withAsciiDigits(text) {
  return text.replace(/\p{Nd}/gu, (digit) => {
    let zero = digit.codePointAt(0);
    while (/\p{Nd}/u.test(String.fromCodePoint(zero - 1))) zero -= 1;
    return (digit.codePointAt(0) - zero) % 10;
  });
}

// The number, given the decimal mark, or null. A currency or percent sign is dropped.
function numberIn(cell, mark) {
  const negative = /^\((.+)\)$|^(.+)-$/.exec(cell); // as accountants write it
  let text = negative ? `-${negative[1] ?? negative[2]}` : cell;
  text = withAsciiDigits(text.replace(SIGN, "$1")).replaceAll("−", "-").replaceAll("．", ".");
  const grouped = GROUPED[mark].exec(text);
  if (grouped) text = text.replaceAll(grouped[1] ?? grouped[2], "");
  if (mark === "," && text.includes(".")) return null;
  text = text.replace(mark, ".");
  return PLAIN_NUMBER.test(text) ? Number(text) : null;
}

// The decimal mark that a cell leaves no doubt of, or null. Nobody means 1.0 by $1,000.
function markShownBy(cell) {
  if (!/[.,]/.test(cell)) return null;
  const marks = [".", ","].filter((mark) => numberIn(cell, mark) !== null);
  const isPrice = cell.includes(",") && /^.?[$€£¥₹%]/.test(cell);
  return marks.length === 1 || (marks.length && isPrice) ? marks[0] : null;
}

function secondsSinceMidnight(cell) {
  const [, hour, minute, second = 0, half] = TIME_OF_DAY.exec(cell) ?? [];
  if (!hour) return null;
  const hours = half ? (hour % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hour);
  return 3600 * hours + 60 * minute + Number(second);
}

// `rowMark` is the decimal mark that the row's other numbers show, if they agree on one.
function readNumber(column, cell, rowMark) {
  const truth = ["false", "true"].indexOf(cell.toLowerCase());
  if (truth >= 0) return truth;
  const time = secondsSinceMidnight(cell);
  if (time !== null) return time;
  const mark = /[.,]/.test(cell) ? markShownBy(cell) ?? rowMark ?? column.decimal : ".";
  const number = numberIn(cell, mark ?? ".");
  if (!Number.isFinite(number)) {
    const example = column.decimal === "," ? "2,5" : "2.5";
    return new CellFault(column.clock ? "must be a time, such as 06:30" : `must be a number, such as ${example}`);
  }
  if (!mark && /[,€]/.test(cell)) {
    return new CellFault(`may mean ${number} or ${numberIn(cell, ",")}. Write it with a point, or with no mark`);
  }
  return column.gapNumbers.includes(number) ? NaN : number;
}

// Dates

const MONTHS = "january february march april may june july august september october november december".split(" ");
const WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split(" ");
const ZONE = "Z|[-+]\\d\\d(?::?\\d\\d){0,2}";
const ISO_DATE = new RegExp("^(?<Y>\\d{4})-(?<m>\\d\\d)-(?<d>\\d\\d)(?:[T ](?<H>\\d\\d)(?::?(?<M>\\d\\d)" +
  `(?::?(?<S>\\d\\d)(?:[.,](?<f>\\d+))?)?)?(?: ?(?<z>${ZONE}|UTC))?)?$`);
const abbreviated = (names) => names.map((name) => name.slice(0, 3)).join("|");
// What each directive of Python's strptime matches.
const DIRECTIVES = {
  Y: "\\d{4}", y: "\\d\\d", m: "1[0-2]|0?[1-9]", d: "3[01]|[12]\\d|[0 ]?[1-9]", j: "\\d{1,3}",
  H: "2[0-3]|[01]?\\d", I: "1[0-2]|0?[1-9]", M: "[0-5]?\\d", S: "[0-5]?\\d", f: "\\d{1,6}", p: "am|pm",
  B: MONTHS.join("|"), b: abbreviated(MONTHS), A: WEEKDAYS.join("|"), a: abbreviated(WEEKDAYS),
  z: ZONE, Z: "UTC|GMT",
};

// The parts of a date by their directives, or null. A time of day may follow the date.
function partsIn(cell, format) {
  const times = cell.includes(":") && !format.includes("%M") ? figures.tree.notation.times : [""];
  for (const time of times) {
    const pattern = (format + time).replace(/%(.)|\s+|[^\p{L}\d]/gu, (piece, letter) => {
      if (letter in DIRECTIVES) return `(?<${letter}>${DIRECTIVES[letter]})`;
      if (letter) return letter === "%" ? "%" : "(?!)"; // no cell fits a directive that is not known here
      return piece.trim() ? `\\${piece}` : "\\s+";
    });
    const found = new RegExp(`^${pattern}$`, "i").exec(cell);
    if (found) return found.groups;
  }
  return null;
}

// Seconds since 1970, and whether there was a zone; or null if there is no such day or time.
// A year of two digits is one of the hundred up to `lastYear`.
function momentOf(parts, lastYear) {
  if (!parts) return null;
  const monthName = (parts.B ?? parts.b)?.toLowerCase();
  const year = parts.y ? lastYear - ((lastYear - parts.y) % 100) : Number(parts.Y ?? 1900);
  const month = monthName ? MONTHS.findIndex((name) => name.startsWith(monthName)) : (parts.m ?? 1) - 1;
  const afternoon = parts.p?.toLowerCase() === "pm" ? 12 : 0;
  const hour = parts.I ? (parts.I % 12) + afternoon : Number(parts.H ?? 0);
  const minute = Number(parts.M ?? 0), second = Number(parts.S ?? 0);
  const day = new Date(0);
  day.setUTCFullYear(year, month, Number(parts.j ?? parts.d ?? 1));
  const isReal = day.getUTCFullYear() === year && (parts.j || day.getUTCMonth() === month);
  if (!isReal || hour > 23 || minute > 59 || second > 59) return null;
  const [hours = 0, minutes = 0, seconds = 0] = (parts.z?.match(/\d\d/g) ?? []).map(Number);
  const ahead = (parts.z?.startsWith("-") ? -1 : 1) * (3600 * hours + 60 * minutes + seconds);
  const whole = day.getTime() / 1000 + 3600 * hour + 60 * minute + second - ahead;
  const micros = Number((parts.f ?? "").slice(0, 6).padEnd(6, "0"));
  return { seconds: micros ? (1e6 * whole + micros) / 1e6 : whole, isZoned: Boolean(parts.z) };
}

// ISO 8601, or else the training file's format, or else a common one that leaves no doubt.
function momentsIn(column, cell) {
  const format = column.dates ?? "";
  const lastYear = column.lastYear ?? (format.includes("%y") ? 2068 : new Date().getFullYear());
  const iso = format.startsWith("%Y-%d") ? null : momentOf(ISO_DATE.exec(cell)?.groups);
  const moment = iso ?? (format ? momentOf(partsIn(cell, format), lastYear) : null);
  if (moment) return [moment];
  const common = [...figures.tree.notation.days];
  if (/^\d\d\.\d\d\./.test(cell)) common.push("%d.%m.%y"); // 16.03.55 is a date, but 1.2.10 is a version
  return common.map((other) => momentOf(partsIn(cell, other), lastYear)).filter(Boolean);
}

function readDate(column, cell) {
  const [moment, ...others] = momentsIn(column, cell);
  const example = column.utc ? "2031-12-31 12:00+01:00" : "2031-12-31";
  if (!moment) return new CellFault(`must be a date, such as ${example}`);
  if (others.some((other) => other.seconds !== moment.seconds)) {
    return new CellFault(`does not tell the day from the month. Write it like ${example}`);
  }
  if (moment.isZoned === column.utc) return moment.seconds;
  return new CellFault(column.utc ? `needs a time zone, as in ${example}` : "must have no time zone, as training had none");
}

// Categories

const foldCase = (text) => text.toUpperCase().toLowerCase();

// Its code. A value with no place in an order is a gap.
function readCategory(column, cell) {
  const figure = column.hasWords ? cell : cell.replace(",", ".");
  const number = PLAIN_NUMBER.test(figure) ? Number(figure) : null;
  const [, listed] = column.texts.find(([text]) => text === cell)
    ?? column.numbers.find(([value]) => value === number)
    ?? column.texts.find(([text]) => column.anyCase && foldCase(text) === foldCase(cell))
    ?? [];
  const code = listed ?? column.truths[["false", "true"].indexOf(cell.toLowerCase())] ?? UNSEEN;
  return code === UNSEEN && column.kind === "ordered" ? NaN : code;
}

// A row of cells, one for each column.
function readCells(columns, texts) {
  const cells = texts.map(tidyText);
  const isGap = (at) => columns[at].gaps.includes(cells[at]);
  const numbers = cells.filter((cell, at) => columns[at].kind === "number" && !isGap(at));
  const shown = new Set(numbers.map(markShownBy).filter(Boolean));
  // A training file that used both marks is not contradicted by either.
  const usedBoth = new Set(columns.map((column) => column.decimal).filter(Boolean)).size > 1;
  return columns.map((column, at) => {
    if (isGap(at)) return NaN;
    if (column.kind === "date") return readDate(column, cells[at]);
    if (column.kind !== "number") return readCategory(column, cells[at]);
    const follows = shown.size === 1 && !(usedBoth && column.decimal);
    return readNumber(column, cells[at], follows ? [...shown][0] : null);
  });
}
