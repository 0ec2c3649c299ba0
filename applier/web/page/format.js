// Numbers and times, for people.

const UNKNOWN = "unknown";
const compact = new Intl.NumberFormat("en", {notation: "compact", maximumFractionDigits: 1});
const whole = new Intl.NumberFormat("en");
const dateAndTime = new Intl.DateTimeFormat("en-GB", {dateStyle: "medium", timeStyle: "medium"});

export function count(number) {
	return number === undefined ? UNKNOWN : whole.format(number);
}

export function rate(number) {
	return number === undefined ? UNKNOWN : compact.format(number);
}

export function plural(number, noun) {
	return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function bytes(number) {
	const units = ["bytes", "kB", "MB", "GB", "TB"];
	let unit = 0;

	if (number === undefined)
		return UNKNOWN;
	for (; number >= 1024 && unit < units.length - 1; unit++)
		number /= 1024;
	return `${number.toFixed(unit === 0 ? 0 : 1)} ${units[unit]}`;
}

export function duration(seconds) {
	if (seconds === undefined)
		return UNKNOWN;
	if (seconds > 0 && seconds < 1)
		return `${Math.round(seconds * 1000)} ms`;
	if (seconds < 120)
		return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
	return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** An estimate, and so no finer than it deserves. */
export function timeLeft(seconds) {
	return `about ${duration(Math.max(1, Math.round(seconds)))} left`;
}

/** These two are in the browser's time zone. */
export function clock(time) {
	return new Date(time).toLocaleTimeString("en-GB");
}

export function moment(time) {
	return dateAndTime.format(new Date(time));
}
