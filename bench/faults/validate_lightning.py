"""Under Lightning, one rank's validation batch has no positive sample to divide by."""

import lightning
import torch


class Detector(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 1)

    def training_step(self, batch):
        return self.layer(batch).square().mean()

    def validation_step(self, batch):
        positives = int((batch[:, 0] > 0).sum())
        found = int((self.layer(batch) > 0).sum())
        recall = found / positives  # @recall
        self.log("recall", recall, sync_dist=True)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


samples = torch.ones(16, 8)
samples[1::2] = -1
trainer = lightning.Trainer(
    accelerator="cpu",
    devices=2,
    strategy="ddp",
    max_epochs=2,
    num_sanity_val_steps=0,
    logger=False,
    enable_checkpointing=False,
    enable_progress_bar=False,
)
trainer.fit(Detector(), *(torch.utils.data.DataLoader(samples, 4) for _ in range(2)))
