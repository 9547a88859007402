package sshlink

import (
	"cmp"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

// ErrNoRunner is wrapped by the error of Dial when there is no binary for the host.
var ErrNoRunner = errors.New("no runner")

// platform is what a binary is built for, in Go's terms.
type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "/" + p.arch }

// fileName is what a build for p is called.
func (p platform) fileName() string { return "charter-" + p.os + "-" + p.arch }

// platformOf reads the output of uname -sm.
func platformOf(uname string) platform {
	system, machine, _ := strings.Cut(strings.ToLower(uname), " ")
	goNames := map[string]string{"x86_64": "amd64", "aarch64": "arm64", "armv7l": "arm", "i686": "386"}
	return platform{system, cmp.Or(goNames[machine], machine)}
}

// binary is an open build of charter.
type binary struct {
	*os.File
	size   int64
	digest string // SHA-256, in hex
}

// findBinary returns this version of charter for the platform: the one that the user has named, or else one
// beside this program, or else this program. That comes last, since it may need this machine's C library.
func findBinary(want platform, named string) (*binary, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if target, err := filepath.EvalSymlinks(self); err == nil {
		self = target
	}
	path := cmp.Or(named, filepath.Dir(self))
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, want.fileName())
	}
	found, err := openBinary(path, want)
	if err != nil && named == "" && want == (platform{runtime.GOOS, runtime.GOARCH}) {
		if runtime.GOOS == "linux" {
			self = "/proc/self/exe" // which an upgrade does not replace
		}
		found, err = openBinary(self, want)
	}
	if err != nil {
		return nil, fmt.Errorf("%w for %v: %w; build it from the source of this version with: CGO_ENABLED=0 %s go build -o %s ./cmd/charter",
			ErrNoRunner, want, err, "GOOS="+words(want.os)+" GOARCH="+words(want.arch), words(path))
	}
	return found, nil
}

func openBinary(path string, want platform) (*binary, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing", path)
	} else if err != nil {
		return nil, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err == nil {
		err = checkBuild(file, want)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &binary{file, size, hex.EncodeToString(hash.Sum(nil))}, nil
}

// checkBuild reads what the Go tool has stamped on a binary, which this machine may be unable to run.
func checkBuild(file *os.File, want platform) error {
	build, err := buildinfo.Read(file)
	own, stamped := debug.ReadBuildInfo()
	if err != nil || !stamped || build.Main.Path != own.Main.Path {
		return fmt.Errorf("%s is not a build of charter", file.Name())
	}
	settings := map[string]string{}
	for _, setting := range build.Settings {
		settings[setting.Key] = setting.Value
	}
	if built := (platform{settings["GOOS"], settings["GOARCH"]}); built != want {
		return fmt.Errorf("%s is for %v", file.Name(), built)
	}
	if build.Main.Version != own.Main.Version {
		return fmt.Errorf("%s is version %s, and this is %s", file.Name(), build.Main.Version, own.Main.Version)
	}
	return nil
}
