// Package framework is the one harness of the test suites. It runs a real control plane and the real
// manager, under the shipped RBAC, and gives tests namespaces, fixtures, chart servers and waits.
//
// A suite calls Main from its TestMain, and its tests then share Cluster. A test opens with Parallel, or
// with Serial if it stops the manager, and gets a namespace of its own. One that would disturb the others
// for long runs Isolated, on a control plane of its own. A test waits on conditions. To show that
// something does not happen, it calls Settle and then looks.
package framework

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// Cluster is the environment that the tests of a suite share. Main and Run set it.
var Cluster *Environment

// isolatedBinary is the variable that hands the built manager to the process of an isolated test.
const isolatedBinary = "TEST_ISOLATED_MANAGER"

const tempPattern = "template-operator-test-"

// Main is the body of a suite's TestMain. It calls Run, and exits if that fails.
func Main(m *testing.M, config Config) {
	exitOnError(Run(m, config))
}

// MainWithoutCluster is Main for a suite that only runs the operator's binary. Of Cluster, it sets only Binary.
func MainWithoutCluster(m *testing.M) {
	mainWith(m, func(dir string) (*Environment, error) {
		env := &Environment{Binary: filepath.Join(dir, "template-operator")}
		return env, controlplane.Build(env.Binary)
	})
}

// mainWith runs the tests in an environment that starts no process, and keeps its files in a temporary folder.
func mainWith(m *testing.M, prepare func(dir string) (*Environment, error)) {
	dir, err := os.MkdirTemp("", tempPattern)
	exitOnError(err)
	Cluster, err = prepare(dir)
	if err == nil {
		m.Run()
	}
	exitOnError(errors.Join(err, os.RemoveAll(dir)))
}

func exitOnError(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// parallelTests is more than there are cores, since tests mostly wait. The command line overrides it.
const parallelTests = 12

func parseFlags() error {
	err := flag.Set("test.parallel", strconv.Itoa(parallelTests))
	flag.Parse()
	return err
}

// Run starts Cluster, runs the tests and stops Cluster. It fails if the manager does not stop cleanly,
// or if any manager has logged a panic or a data race.
func Run(m *testing.M, config Config) error {
	if err := parseFlags(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", tempPattern)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	if binary := os.Getenv(isolatedBinary); binary != "" {
		config.Binary = binary
	}
	if Cluster, err = start(context.Background(), dir, config); err != nil {
		return err
	}
	defer Cluster.Stop()
	m.Run()
	if Cluster.Manager != nil {
		err = Cluster.Manager.Stop()
	}
	return errors.Join(err, Cluster.ManagerDefects())
}

// isolated reports whether this process runs one isolated test.
func isolated() bool { return os.Getenv(isolatedBinary) != "" }

// Isolated is the whole body of a top-level test that has a control plane and a manager to itself.
// It may do all that a serial test may, yet runs beside the others, in a process of its own. Starting
// the control plane takes seconds of CPU, so a short test is better off serial.
func Isolated(t *testing.T, test func(ns *Namespace)) {
	t.Helper()
	if isolated() {
		test(Serial(t))
		return
	}
	t.Parallel()
	require.NoError(t, controlplane.TouchSources())
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), isolatedBinary+"="+Cluster.Binary)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
