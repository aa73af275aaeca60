//go:build linux

package install

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// build runs a shell script that may compile for a long time.
func build(t *testing.T, dir, script string, env ...string) string {
	cmd := harness.Command(t, "sh", "-ec", script).Setenv(append(env, "CHECKOUT="+harness.Root())...)
	cmd.Dir, cmd.Timeout = dir, 20*time.Minute
	return cmd.Output()
}

func runsTheDemo(t *testing.T, binary string) {
	harness.Require(t, "ibv_rc_pingpong", "ib_write_bw")
	f := harness.New(t, harness.Config{Unprivileged: true})
	harness.Contains(t, f.Command(binary, "demo").Output(), "1000 iters in", "BW average", "the other uplink")
}

// The scripts work on the tree at DPKG_ROOT, and then load nothing.
func TestTheProfileIsEnabledOnlyForAppArmor4(t *testing.T) {
	const script = `mkdir -p etc/apparmor.d/abi; export DPKG_ROOT=$PWD; scripts=$CHECKOUT/packaging/debian
		show() { echo "$1: $(readlink etc/apparmor.d/softib)"; }
		$scripts/postinst configure; show old
		touch etc/apparmor.d/abi/4.0
		$scripts/postinst configure; $scripts/postinst configure 1.0; $scripts/postrm upgrade; show new
		$scripts/postrm remove; $scripts/postrm purge; show removed
		echo own >etc/apparmor.d/softib
		$scripts/postinst configure; $scripts/postrm purge; cat etc/apparmor.d/softib`
	const want = "old: \nnew: /usr/share/softib/apparmor/softib\nremoved: \nown\n"
	if got := build(t, harness.TempDir(t), script); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestTheDemo(t *testing.T) { runsTheDemo(t, harness.Binary(t)) }

func TestTheDemoNeedsNoStockProgram(t *testing.T) {
	var steps []struct{ Title, Output string }
	harness.New(t, harness.Config{Env: []string{"PATH=/nowhere"}}).Softib("demo", "--json").JSON(&steps)
	harness.Contains(t, steps[0].Title+steps[1].Output, "Go", "every byte")
}

func TestPackages(t *testing.T) {
	harness.Long(t)
	harness.Require(t, "make", "git", "dpkg", "man")
	dir := harness.TempDir(t)
	build(t, dir, `make -C "$CHECKOUT" dist VERSION=1.2.3 DIST="$PWD"; sha256sum -c SHA256SUMS
		mkdir archive arm64 deb deb/admin deb/admin/updates; : >deb/admin/status
		tar -xf softib-1.2.3-linux-$ARCH.tar.gz --strip-components 1 -C archive
		dpkg --extract softib_1.2.3_arm64.deb arm64
		dpkg --force-not-root --force-script-chrootless --log=/dev/null --instdir="$PWD/deb" --admindir="$PWD/deb/admin" --install softib_1.2.3_$ARCH.deb`, "ARCH="+runtime.GOARCH)

	for _, prefix := range []string{dir + "/archive", dir + "/deb/usr"} {
		runsTheDemo(t, prefix+"/bin/softib")
		harness.Contains(t, build(t, prefix, `bin/softib version; MANWIDTH=200 man -M share/man softib-link-down
			bash -c '. share/bash-completion/completions/softib; complete -p softib'; cat share/doc/softib/docs/tutorial.md`),
			"softib v1.2.3,", "Pull cables", "__start_softib", "# Tutorial")
	}
	harness.Contains(t, build(t, dir, "cat deb/usr/share/softib/apparmor/softib deb/admin/info/softib.postinst"), "userns,", "apparmor_parser")
	binary, err := elf.Open(dir + "/arm64/usr/bin/softib")
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	if binary.Machine != elf.EM_AARCH64 || binary.Section(".interp") != nil {
		t.Error("the arm64 package does not hold a static arm64 binary")
	}
}

// The module's address is led to a local repository, and only softib itself goes round the proxy.
func TestGoInstallFromGit(t *testing.T) {
	harness.Long(t)
	harness.Require(t, "git")
	dir := harness.TempDir(t)
	downloads := strings.TrimSpace(build(t, dir, "go env GOMODCACHE")) + "/cache/download"
	build(t, dir, `(cd "$CHECKOUT" && go mod download); git clone -q "$CHECKOUT" origin; git -C origin tag -f v0.999.0
		GOMODCACHE=$PWD/cache GOFLAGS='-modcacherw -trimpath' GOPROXY="$PROXY" GOSUMDB=off GONOPROXY=github.com/softib GOBIN=$PWD CGO_ENABLED=0 \
		go install github.com/softib/softib/cmd/softib@v0.999.0`,
		"PROXY=file://"+downloads, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+dir+"/origin.insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/softib/softib")
	harness.Contains(t, build(t, dir, "./softib version"), "softib v0.999.0,")
	runsTheDemo(t, dir+"/softib")
}

func TestAnotherModuleImportsTheGoPackages(t *testing.T) {
	harness.Long(t)
	dir := harness.TempDir(t)
	if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "module"))); err != nil {
		t.Fatal(err)
	}
	harness.Contains(t, build(t, dir, `go mod init example.test/user; cp "$CHECKOUT/go.sum" .
		go mod edit -require github.com/softib/softib@v0.0.0 -replace "github.com/softib/softib=$CHECKOUT"
		CGO_ENABLED=0 go test -mod=mod -v .`), "--- PASS: TestRDMAWrite")
}
