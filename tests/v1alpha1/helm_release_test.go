package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// publishWordChart publishes a chart of one file, which gets the parameter WORD as .Values.word.
func publishWordChart(ns *framework.Namespace, text string) {
	ns.T.Helper()
	repository := serve(ns, chartserver.Options{}, map[string]string{"templates/all.yaml": text})
	publish(ns, `parameters: [{name: WORD, value: first}]
resources: {helm: {values: "word: ${WORD}", chart: {repository: {name: web, repoUrl: "`+repository.URL()+`"}}}}`)
}

func setWord(o framework.Object, word string) {
	o.NS.T.Helper()
	o.Patch("spec: {parameters: [{name: WORD, value: " + word + "}]}")
}

// upgradingChart shows its flags, keeps its password only on an upgrade, and has hooks only for the install.
const upgradingChart = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {key: "{{ .Values.word }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}"}}
---
{{ $old := ternary (lookup "v1" "Secret" .Release.Namespace "login") dict .Release.IsUpgrade }}
{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {key: {{ dig "data" "key" (randAlphaNum 24 | b64enc) $old | quote }} }}
---
{{ if .Release.IsInstall }}
{apiVersion: v1, kind: ServiceAccount, metadata: {name: setup, annotations: {helm.sh/hook: pre-install}}}
{{ end }}`

func TestAChangeOfInputsIsAnUpgradeAndARestartIsNone(t *testing.T) {
	ns := framework.Serial(t)
	publishWordChart(ns, upgradingChart)
	tenant := member(ns, "a")
	places := []*framework.Namespace{ns, tenant}
	owners := []framework.Object{instantiate(ns, "sync: true"), instantiateInCluster(ns, "sync: true")}
	var passwords []string
	for i, place := range places {
		place.ConfigMap("web").Await(".data.key", "first false 1")
		ns.Settle()
		passwords = append(passwords, place.Object("Secret", "login").Field(".data.key"))
		setWord(owners[i], "second")
		place.ConfigMap("web").Await(".data.key", "second true 2")
	}
	ns.Settle()

	restart(ns, func() {
		for _, place := range places {
			place.ConfigMap("web").Patch("data: {key: drifted}")
		}
	})
	for i, place := range places {
		place.ConfigMap("web").Await(".data.key", "second true 2")
		setWord(owners[i], "third")
		place.ConfigMap("web").Await(".data.key", "third true 3")
		ns.Settle()
		place.Object("Secret", "login").AssertField(".data.key", passwords[i])
		place.Object("ServiceAccount", "setup").AssertAlive()
		assert.Contains(t, owners[i].Field(".status.trackedGVKs"), "ServiceAccount")
	}

	ns.Object("Namespace", tenant.Name).Patch("metadata: {labels: {fleet: null}}")
	tenant.Object("ServiceAccount", "setup").AwaitGone()
}

func TestAnInstanceThatLostItsStatusKeepsItsFlagsAndRunsNoHook(t *testing.T) {
	ns := framework.Serial(t)
	publishWordChart(ns, upgradingChart+"\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}}}")
	places := []*framework.Namespace{ns, member(ns, "a")}
	owners := []framework.Object{instantiate(ns, "sync: true"), instantiateInCluster(ns, "sync: true")}
	for i, place := range places {
		place.ConfigMap("web").Await(".data.key", "first false 1")
		ns.Settle()
		setWord(owners[i], "second")
		place.ConfigMap("web").Await(".data.key", "second true 2")
	}
	ns.Settle()
	versions := func() (all []string) {
		for _, place := range places {
			all = append(all, place.ConfigMap("web").Version(), place.ConfigMap("hook").Version(), place.Object("Secret", "login").Version())
		}
		return all
	}
	before := versions()

	restart(ns, func() {
		for _, owner := range owners {
			owner.PatchStatus("status: null")
		}
	})
	awaitDeployed(owners[0])
	owners[1].Await(".status.deployedNamespaces.*.status", "Deployed")
	ns.Settle()
	assert.Equal(t, before, versions())
	for i, place := range places {
		setWord(owners[i], "third")
		place.ConfigMap("web").Await(".data.key", "third true 3")
	}
}

func TestAChartIsNotInstalledWhileItsClusterRoleIsTaken(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(clusterRole("$NS", "theirs"))
	publishWordChart(ns, clusterRole("$NS", "ours")+"\n---\n"+upgradingChart)
	writes := recordRequests(ns, func(r controlplane.Request) bool {
		return r.Writes() && (r.Resource == "configmaps" || r.Resource == "serviceaccounts")
	})
	app := instantiate(ns, "")
	awaitFailure(app, "ErrorApplyingResources", "ClusterRole $NS: it already exists")
	assert.Empty(t, writes())

	ns.Object("ClusterRole", "$NS").Delete()
	awaitDeployed(app)
	ns.Object("ServiceAccount", "setup").AssertAlive()

	// The Template's other instances share the object, which is no conflict.
	awaitDeployed(instantiate(ns.Sibling("other"), ""))
}
