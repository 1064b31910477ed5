package images

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

var (
	host = Platform{runtime.GOOS, runtime.GOARCH}
	// sharedCache spares most tests the compiling of a worker.
	sharedCache string
	// onlineProxy is the user's GOPROXY. All other tests run offline.
	onlineProxy string
)

func TestMain(m *testing.M) {
	var err error
	if sharedCache, err = os.MkdirTemp("", "mrctl-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(sharedCache)
	// The test binary lacks some of the SDK's imports, so building it has not fetched them.
	fetch := exec.Command("go", "list", "-deps", workerPackage)
	fetch.Stderr = os.Stderr
	if err := fetch.Run(); err != nil {
		panic(err)
	}
	onlineProxy = goEnv("GOPROXY")
	os.Setenv("GOPROXY", "off")
	os.Setenv(cacheVariable, sharedCache)
	os.Unsetenv("GOWORK")
	m.Run()
}

func goEnv(name string) string {
	out, err := exec.Command("go", "env", name).Output()
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(out))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// newBuilder returns a builder, and the lines that it will have been notified of.
func newBuilder(t testing.TB) (*Builder, *[]string) {
	t.Helper()
	var lines []string
	b, err := NewBuilder(func(line string) { lines = append(lines, line) })
	check(t, err)
	return b, &lines
}

// extract writes a txtar archive to a new folder, and returns its real path.
func extract(t testing.TB, archive string) string {
	t.Helper()
	dir := resolve("", t.TempDir())
	for _, file := range txtar.Parse([]byte(archive)).Files {
		check(t, writeFile(filepath.Join(dir, file.Name), file.Data))
	}
	return dir
}

func compile(t testing.TB, b *Builder, source string) Function {
	t.Helper()
	f, err := b.Function(t.Context(), source, host)
	check(t, err)
	return f
}

// output runs a command, and returns all that it printed.
func output(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, out)
	}
	return strings.TrimSpace(string(out))
}
