"""A DataLoader worker of one rank meets a caption that is not UTF-8."""

import torch
import toy

RECORDS = [b"a cat on a mat"] * 37 + ["un café noir".encode("latin-1")] + [b"two dogs run"] * 26


class Captions(torch.utils.data.Dataset):
    def __len__(self):
        return len(RECORDS)

    def __getitem__(self, index):
        text = RECORDS[index].decode()  # @decode
        return torch.tensor([ord(letter) / 128 for letter in text[:8]])


rank, model = toy.start()
sampler = torch.utils.data.DistributedSampler(Captions(), shuffle=False)
for batch in torch.utils.data.DataLoader(Captions(), 4, sampler=sampler, num_workers=1):
    print(f"rank {rank} loss {toy.train_step(model, batch):.3f}", flush=True)
