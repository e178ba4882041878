package e2e

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// ran is a finished command of the binary's.
type ran struct {
	ns             *namespace
	stdout, stderr string
	code           int
}

// command splits its arguments at spaces. They come after the administrator's kubeconfig, so they override it.
func (ns *namespace) command(args string) *exec.Cmd {
	cmd := exec.CommandContext(ns.t.Context(), binary, strings.Fields(ns.expand(args))...)
	cmd.Env = []string{"HOME=" + ns.t.TempDir(), "KUBECONFIG=" + adminKubeconfig}
	return cmd
}

// startCLI returns the function that waits for the command. Its output so far is in stdout.
func (ns *namespace) startCLI(stdin, args string) (stdout *transcript, wait func() ran) {
	ns.t.Helper()
	cmd, stdout, stderr := ns.command(args), &transcript{}, &bytes.Buffer{}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(ns.expand(stdin)), stdout, stderr
	require.NoError(ns.t, cmd.Start())
	return stdout, func() ran {
		ns.t.Helper()
		if err := cmd.Wait(); err != nil {
			require.ErrorAs(ns.t, err, new(*exec.ExitError))
		}
		return ran{ns, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

func (ns *namespace) cli(stdin, args string) ran {
	ns.t.Helper()
	_, wait := ns.startCLI(stdin, args)
	return wait()
}

// diff compares the Template "app" as publish would leave it.
func (ns *namespace) diff(spec, body, flags string) ran {
	ns.t.Helper()
	return ns.cli(templateManifest("app", spec, body), "diff -n $NS -f - "+flags)
}

// exits checks the exit code, and that the output has each fragment.
func (r ran) exits(code int, fragments ...string) ran {
	r.ns.t.Helper()
	assert.Equal(r.ns.t, code, r.code, "%s%s", r.stdout, r.stderr)
	for _, fragment := range fragments {
		if all := r.stdout + r.stderr; !strings.Contains(all, r.ns.expand(fragment)) {
			r.ns.t.Errorf("the output lacks %q:\n%s", r.ns.expand(fragment), all)
		}
	}
	return r
}

func (r ran) without(fragments ...string) {
	r.ns.t.Helper()
	for _, fragment := range fragments {
		assert.NotContains(r.ns.t, r.stdout+r.stderr, r.ns.expand(fragment))
	}
}

// transcript can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// tap leads to the API server as an administrator. It returns the flag that sends a command through it,
// and a line for each request but a GET.
func (ns *namespace) tap() (flag string, requests *transcript) {
	ns.t.Helper()
	target, err := url.Parse(cluster.Admin.Host)
	require.NoError(ns.t, err)
	proxy, requests := httputil.NewSingleHostReverseProxy(target), &transcript{}
	proxy.Transport, err = rest.TransportFor(cluster.Admin)
	require.NoError(ns.t, err)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			fmt.Fprintln(requests, r.Method, r.URL)
		}
		proxy.ServeHTTP(w, r)
	}))
	ns.t.Cleanup(server.Close)
	return "--server=" + server.URL, requests
}
