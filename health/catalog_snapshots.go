package health

func volumeSnapshots() []entry {
	return []entry{kinds("snapshot.storage.k8s.io", "VolumeSnapshot", "VolumeSnapshotContent").by(func(obj field) Result {
		switch failure := obj.at("status.error"); {
		case obj.at("status.readyToUse").isTrue():
			return resultf(Healthy, "ready to use")
		case failure.present():
			return resultf(Degraded, "the snapshot failed").because(failure.get("message").text())
		}
		return resultf(Progressing, "waiting for the snapshot to be ready to use")
	})}
}
