// Package agent lets relapse reach into a machine of a sealed network. The agent is relapse's own executable, run
// there once, with many streams over its standard input and output. That costs far less than a docker exec for each
// probe, and works on any engine without a published port.
package agent

import (
	"encoding/binary"
	"encoding/json"
	"io"

	"github.com/hashicorp/yamux"
)

// Path is where the executable lies on a machine. It is the agent only when it is run by this path.
const Path = "/kind/relapse/relapse-agent"

type operation string

const (
	opDial    operation = "dial"
	opListen  operation = "listen"
	opRun     operation = "run"
	opExecute operation = "execute"
	opTail    operation = "tail"
	opFiles   operation = "files"
	opFind    operation = "find"
	opKeep    operation = "keep"
	opBurn    operation = "burn"
	opSync    operation = "sync"
	opResolve operation = "resolve"
)

// request opens a stream, and reply answers it. After that the stream carries the operation's bytes, if it has any.
type request struct {
	Operation operation
	Args      []string
	Env       []string
	Stdin     []byte
}

type reply struct {
	Error       string
	Files       map[string][]byte
	Nanoseconds int64
	Addresses   []string
	Path        string
}

// receive goes by a length in front, since a JSON decoder would also swallow the bytes that follow the message.
func receive[T any](stream io.Reader) (message T, err error) {
	var size [4]byte
	if _, err := io.ReadFull(stream, size[:]); err != nil {
		return message, err
	}
	data, err := io.ReadAll(io.LimitReader(stream, int64(binary.BigEndian.Uint32(size[:]))))
	if err != nil {
		return message, err
	}
	return message, json.Unmarshal(data, &message)
}

func send[T any](stream io.Writer, message T) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	_, err = stream.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
	return err
}

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	return config
}
