package realnode

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"runtime"
	"sync"
	"time"

	"kpatch.io/kpatch/internal/testing/testcluster/behaviour"
)

// A Registry serves the pulling half of the OCI distribution protocol. It builds each image when it is first asked for it.
type Registry struct {
	server           *httptest.Server
	busybox, coreDNS descriptor

	mu         sync.Mutex
	blobs      map[string]blob // by digest
	firstAsked map[string]time.Time
}

type blob struct {
	mediaType string
	data      []byte
}

type descriptor struct {
	MediaType string `json:"mediaType"`
	Digest    string `json:"digest"`
	Size      int    `json:"size"`
}

const (
	manifestType = "application/vnd.oci.image.manifest.v1+json"
	configType   = "application/vnd.oci.image.config.v1+json"
	layerType    = "application/vnd.oci.image.layer.v1.tar"
)

// StartRegistry listens on loopback until Close.
func StartRegistry(p Programs) (*Registry, error) {
	busybox, err := busyboxLayer(p.Busybox())
	if err != nil {
		return nil, err
	}
	coreDNS, err := layer(p.coreDNS(), nil)
	if err != nil {
		return nil, err
	}
	r := &Registry{blobs: map[string]blob{}, firstAsked: map[string]time.Time{}}
	r.busybox, r.coreDNS = r.store(layerType, busybox), r.store(layerType, coreDNS)
	r.server = httptest.NewServer(http.HandlerFunc(r.serve))
	return r, nil
}

// Close stops the registry.
func (r *Registry) Close() { r.server.Close() }

var pullPath = regexp.MustCompile(`^/v2/(.+)/(?:manifests|blobs)/(?:(sha256:\w+)|([^/]+))$`)

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	match := pullPath.FindStringSubmatch(request.URL.Path)
	if match == nil {
		http.NotFound(w, request)
		return
	}
	repository, digest, tag := match[1], match[2], match[3]
	if tag != "" {
		name := repository + ":" + tag
		switch b := behaviour.Of(name); {
		case b.Word == behaviour.RateLimited:
			http.Error(w, "toomanyrequests", http.StatusTooManyRequests)
			return
		case !b.Absent(r.askedFor(name)):
			digest = r.build(repository, name, b).Digest
		}
	}
	r.mu.Lock()
	content, found := r.blobs[digest]
	r.mu.Unlock()
	if !found {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Content-Type", content.mediaType)
	w.Header().Set("Docker-Content-Digest", digest)
	http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(content.data))
}

// askedFor returns the time since the first request for an image.
func (r *Registry) askedFor(name string) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.firstAsked[name].IsZero() {
		r.firstAsked[name] = time.Now()
	}
	return time.Since(r.firstAsked[name])
}

type manifest struct {
	SchemaVersion int          `json:"schemaVersion"`
	MediaType     string       `json:"mediaType"`
	Config        descriptor   `json:"config"`
	Layers        []descriptor `json:"layers"`
}

type imageConfig struct {
	Architecture string  `json:"architecture"`
	OS           string  `json:"os"`
	Process      process `json:"config"`
	RootFS       rootFS  `json:"rootfs"`
}

type process struct{ Entrypoint, Cmd, Env []string }

type rootFS struct {
	Type   string   `json:"type"`
	Layers []string `json:"diff_ids"`
}

// build stores an image, and returns its manifest.
func (r *Registry) build(repository, name string, b behaviour.Behaviour) descriptor {
	files, run := r.busybox, process{Entrypoint: []string{"sh", "-c", script(b), "sh"}}
	switch base := path.Base(repository); {
	case base == "pause": // It holds a pod's namespaces, and must leave port 8080 to the containers.
		run.Entrypoint = []string{"sleep", "1000000"}
	case base == "coredns" && b.Word == "":
		files, run = r.coreDNS, process{Entrypoint: []string{"coredns"}, Cmd: []string{"-conf", "/etc/coredns/Corefile"}}
	}
	// With its name inside, each image has an id of its own. Otherwise a pod's status would name any of the equal ones.
	run.Env = []string{"PATH=/bin", "IMAGE=" + name}
	// Structs of strings and numbers always encode.
	config, _ := json.Marshal(imageConfig{runtime.GOARCH, "linux", run, rootFS{"layers", []string{files.Digest}}})
	text, _ := json.Marshal(manifest{2, manifestType, r.store(configType, config), []descriptor{files}})
	return r.store(manifestType, text)
}

func (r *Registry) store(mediaType string, data []byte) descriptor {
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.blobs[digest] = blob{mediaType, data}
	return descriptor{mediaType, digest, len(data)}
}
