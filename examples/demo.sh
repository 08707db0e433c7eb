#!/bin/sh
# Run by `make demo`, on a throwaway cluster.
set -eu
cd "$(dirname "$0")/.."

if ! kubectl get nodes -l kubelet.test/node -o name | grep -q .; then
	echo "This creates objects, so it runs only on the test cluster: use make demo." >&2
	exit 1
fi

# Containers must stay up for ten seconds before a wait passes. The demo is in a hurry.
export KPATCH_STABLE_FOR=3s

# step CODE COMMAND... shows a command, runs it, and stops the demo unless it exits with that code.
step() {
	expected=$1 code=0
	shift
	printf '\n$'
	for word; do
		case $word in
		*" "*) printf " '%s'" "$word" ;;
		*) printf ' %s' "$word" ;;
		esac
	done
	printf '\n'
	"$@" 2>&1 || code=$?
	[ "$code" -eq "$expected" ] || { echo "expected exit $expected, got $code" >&2; exit 1; }
}

echo "Installing objects for the examples to patch, as the manager \"helm\"."
kubectl apply --server-side --field-manager helm -f examples/setup/objects.yaml >/dev/null
kpatch wait -q -f examples/setup/objects.yaml

step 1 kpatch diff -f examples/web-image.yaml
step 0 kpatch apply -f examples/web-image.yaml
step 3 kpatch apply deploy/web -p 'spec: {replicas: 5}'
step 5 kpatch apply deploy/web -p 'spec: {template: {spec: {containers: [{name: app, image: web:crash}]}}}' \
	--force --grace 3s --rollback-on-failure
step 0 kpatch apply -f examples/gpu-nodes.yaml -f examples/container-flag.yaml
step 1 kpatch diff -f examples/coredns-rewrite.yaml --restart
step 0 kpatch apply -f examples/coredns-rewrite.yaml --restart
step 0 kpatch status -A
step 0 kpatch revert -f examples/coredns-rewrite.yaml
step 0 kpatch revert -f examples/web-image.yaml
step 0 kpatch revert -f examples/gpu-nodes.yaml -f examples/container-flag.yaml

if ! kubectl api-resources --api-group admissionregistration.k8s.io -o name | grep -q '^mutatingadmissionpolicies'; then
	printf '\nSkipping pins: this cluster does not serve MutatingAdmissionPolicy.\n'
	exit 0
fi

owner_applies() {
	printf '\nThe owner applies its own manifests again.\n'
	kubectl apply --server-side --field-manager helm --force-conflicts -f examples/setup/objects.yaml 2>&1 >/dev/null
}

step 0 kpatch apply -f examples/web-image.yaml
owner_applies
step 1 kpatch status -f examples/web-image.yaml
step 0 kpatch apply -f examples/web-image.yaml --pin
owner_applies
step 0 kpatch status -f examples/web-image.yaml
step 0 kpatch revert -f examples/web-image.yaml
