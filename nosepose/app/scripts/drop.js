// The files of a drop. A folder gives its photos and videos, named by their paths in it.

export const named = (file, name = file.name) => ({ file, name });

// It gives up once there are more than `most`, as in a whole disk.
export async function dropped({ items }, suffixes, most) {
  const found = [];

  async function search(folder) {
    for (const entry of await entriesOf(folder)) {
      if (found.length > most) return;
      if (entry.name.startsWith(".")) continue;
      if (entry.isDirectory) await search(entry);
      else if (suffixes.some((suffix) => entry.name.toLowerCase().endsWith(suffix))) {
        found.push(named(await promised(entry, "file"), entry.fullPath.slice(1)));
      }
    }
  }

  // The items can be read only until the first `await`.
  const things = [...items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const empty = [];
  for (const [entry, file] of things) {
    const before = found.length;
    if (entry?.isDirectory) await search(entry);
    else if (file) found.push(named(file));
    if (entry && found.length === before) empty.push(entry.name);
  }
  return { found, empty };
}

async function entriesOf(folder) {
  const reader = folder.createReader();
  const entries = [];
  for (let some; (some = await promised(reader, "readEntries")).length; ) entries.push(...some);
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

const promised = (owner, method) => new Promise((resolve, reject) => owner[method](resolve, reject));
