// Numbers and times in words.
const missing = "–";
const formatter = (options) => new Intl.NumberFormat("en", options).format;
const whole = formatter({ maximumFractionDigits: 0 });
const short = formatter({ maximumSignificantDigits: 3 });
const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const long = formatter({ maximumSignificantDigits: 6 });
const longCompact = formatter({ notation: "compact", maximumSignificantDigits: 5 });
const known = (format) => (value) => (value == null || Number.isNaN(value) ? missing : format(value));

export const count = known(whole);
export const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = known(formatter({ style: "percent", maximumFractionDigits: 1 }));

export const number = known((x) => {
  const size = Math.abs(x);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return x.toExponential(1);
  return size >= 1e5 ? compact(x) : size >= 1000 ? whole(x) : short(x);
});

// precise has digits enough to tell the ticks of an axis apart.
export const precise = known((x) => (x !== 0 && (Math.abs(x) >= 1e15 || Math.abs(x) < 1e-4) ? x.toExponential(2) : Math.abs(x) >= 1e6 ? longCompact(x) : long(x)));

export const bytes = known((n) => {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, n)) / 3));
  return `${power ? short(n / 1000 ** power) : whole(n)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
});

export const rate = known((x) => `${number(x)}/s`);
export const byteRate = known((x) => `${bytes(x)}/s`);

export const duration = known((ms) => {
  const [size, unit] = [[864e5, "d"], [36e5, "h"], [6e4, "min"], [1e3, "s"]].find(([size]) => Math.abs(ms) >= size) ?? [1, "ms"];
  return `${number(ms / size)} ${unit}`;
});

// time is local, and has the date unless that is today's.
export const time = known((ms) => {
  if (!Number.isFinite(ms)) return ms > 0 ? "ended" : missing;
  const [day, clock] = new Date(ms).toLocaleString("sv").split(" ");
  return day === new Date().toLocaleDateString("sv") ? clock : `${day} ${clock}`;
});
