// Package cargo carries folders between machines. It knows nothing of jobs, SSH or HTTP.
//
// A [Manifest] lists files, and says where in which blobs their content is. A large file is cut into blobs
// of a few megabytes, so a broken transfer goes on within it. Small files are bundled, so a store writes and
// syncs one blob for hundreds of them. Blobs and manifests are named by their SHA-256, and whoever receives
// one checks it.
//
//	List ─▶ Snapshot ── Remote.Push ─▶ Store ── Remote.Push ─▶ Store ── Folder.Checkout ─▶ work folder
//	user's folder ◀─ Remote.Fetch ──── Store ◀─ Remote.Pull ── Store ◀─ Folder.Harvest ◀──────┘
//
// The far end of a [Remote] is [Store.Serve]. What a store must keep is named by holds ([Store.Hold]); the
// rest is a cache, which [Store.Sweep] bounds.
//
// A manifest is not trusted. Its paths are checked when it is read, files are written through an [os.Root],
// and no symbolic link is followed on the way to one.
package cargo
