package host

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/shirou/gopsutil/v4/mem"
)

const (
	// ReserveMiB is what a guarded job leaves free on a disk, for the host's own logs and databases.
	ReserveMiB = 512
	// memoryReserveMiB is about where a host begins to thrash, or its kernel to kill programs.
	memoryReserveMiB = 128
	// guardInterval is too short for a disk to take the reserve.
	guardInterval = 200 * time.Millisecond
)

// Guard runs work, and cancels it if one of the rooms or the host's memory runs out. It then returns which did.
func Guard(ctx context.Context, rooms []Room, work func(context.Context) error) error {
	return guard(ctx, work, func() error {
		for _, room := range rooms {
			if _, err := room.Check(); err != nil {
				return err
			}
		}
		return checkMemory(memory())
	})
}

func guard(ctx context.Context, work func(context.Context) error, check func() error) error {
	if err := check(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	ticker := time.NewTicker(guardInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
			if err := check(); err != nil {
				cancel()
				<-done // Its error only says that it was cancelled.
				return err
			}
		}
	}
}

// memory is what the kernel tells. What it does not sets no bound.
func memory() *mem.VirtualMemoryStat {
	if stat, err := mem.VirtualMemory(); err == nil && stat.Total > 0 {
		return stat
	}
	return &mem.VirtualMemoryStat{Available: math.MaxInt64}
}

func checkMemory(m *mem.VirtualMemoryStat) error {
	if free := (m.Available + m.SwapFree) >> 20; free < memoryReserveMiB {
		return fmt.Errorf("the host is running out of memory, with %d MiB left: stop other programs, and run again", free)
	}
	return nil
}

// AvailableMiB is the memory that new programs can take without swapping.
func AvailableMiB() uint64 { return min(memory().Available>>20, Describe().MemoryMiB) }
