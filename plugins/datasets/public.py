"""The public data sets that can be named. Each lists its files, training rows first, with their SHA-256."""

import re
from collections import Counter
from dataclasses import replace

from labelweave.core import Table, stack_tables
from labelweave.plugins.datasets.download import PublicData
from labelweave.plugins.readers.arff import Arff

_MULAN = "https://raw.githubusercontent.com/tsoumakas/mulan/43f6389095ad71984264db4387a8074b22bc7d4a/data/multi-label"
_MULAN_COREL = "https://raw.githubusercontent.com/tsoumakas/mulan/2f7c6545781ba4c09b4cb5ab4be4eedc03aa4e8b/data/multi-label"
_MLDE = "https://raw.githubusercontent.com/JiaxuanGood/MLDE/4e8b1f73b9b438a06364326c999808bc5b539371/data"


class Emotions(PublicData):
    """593 songs and 6 moods, from the Mulan collection."""

    folder, address = "emotions", f"{_MULAN}/emotions"
    files = (
        ("emotions.arff", "6f2f790047073d1293ac0872c0d55f2dc98b6177802fc96c6b66b309dfee1e4b"),
        ("emotions.xml", "dbce8e6ccbbb2fcbfd9e9edbb230d7ed12692c6e13f59fdbc0161fa9b6cf2dc0"),
    )


class Image(PublicData):
    """2,000 photographs and 5 kinds of scenery, from Zhang and Zhou (2007)."""

    folder, address = "image", f"{_MLDE}/Image"
    files = (
        ("Image-train.arff", "26bdac46f5eda9aa44adf8496787242a5a9d3cd2c5fa284d36b9d5221e0b92b6"),
        ("Image-test.arff", "7ae850e486b4490b2fa55a06c0b67f2b5bf5406fbf9f2b80fc78acffa2066a26"),
        ("Image.xml", "b6cc52c29dd2693035c9dcbd6b2f4a3fc2cc8b9d04371bc425860e9383f67817"),
    )


class Scene(PublicData):
    """2,407 photographs and 6 kinds of scenery, from the Mulan collection."""

    folder, address = "scene", f"{_MULAN}/scene"
    files = (
        ("scene-train.arff", "b53ba93bdf412de922e3960389bcee24744fa3e872ce610511fc1d750888b64d"),
        ("scene-test.arff", "ea38d20296b3ff7e220f477a3b802a9bcb2d768881fe6ee163efbc97ea527a42"),
        ("scene.xml", "55d8b247b949ad5c52e5a73d8c6775ec6e5469ce9682465b45b333b68ee4bcc5"),
    )


class Yeast(PublicData):
    """2,417 genes and 14 functions, from the Mulan collection."""

    folder, address = "yeast", f"{_MULAN}/yeast"
    files = (
        ("yeast.arff", "55c07a3b6ff885ae338fb6987a1d57f55572b29809922c2822c4885c61230dd7"),
        ("yeast.xml", "c3056cc26444b5158b1588d1b73bec9c45429e10f0957ad085903423cb81f247"),
    )


class Cal500(PublicData):
    """502 songs and 174 descriptions, from the Mulan collection."""

    folder, address = "cal500", f"{_MULAN}/cal500"
    files = (
        ("cal500.arff", "cfe6097ba5fd6e8584e54911ab9783dcab34e898446b7c9370c71d477eae56d3"),
        ("cal500.xml", "877e128531268d7661faa3e44f7bb43cbcda829c0895e49879168775b192728c"),
    )


class Enron(PublicData):
    """1,702 e-mails and 53 topics, from the Mulan collection."""

    folder, address = "enron", f"{_MULAN}/enron"
    files = (
        ("enron.arff", "d0889ef0576d4e7b5ec0df3b3e4760e476ac11a6e7d7ddeee4c4a34470dedf97"),
        ("enron.xml", "ed40c92d7f613eed51714912cab10dddc4ce456262137d8fef230d44c7f4457b"),
    )


class Birds(PublicData):
    """645 recordings and 19 species, from the Mulan collection."""

    folder, address = "birds", f"{_MULAN}/birds"
    files = (
        ("birds-train.arff", "8f215db6ee163149901e753977f631ba8bea0e0e8e1abc42b234414822f8ae36"),
        ("birds-test.arff", "51ba6326d65ccdd7c755b6461280eb6d2769c7f59d8e12fd4250f91e6ca28326"),
        ("birds.xml", "0f4ea547b2b3d538c8402662daf689e0d4520cc8b4f5ba113c2e7c01700f010f"),
    )


class Medical(PublicData):
    """978 clinical notes and 45 codes, from the Mulan collection."""

    folder, address = "medical", f"{_MULAN}/medical"
    files = (
        ("medical.arff", "ad0630a9a409ed0023c3bb56a0be7610b635c1ca185c6035e3b198b01167aac4"),
        ("medical.xml", "51fa9d5c09e48caff3f0a0c75db1c9aa85944f8e35451f3ad8bd56fc422286ce"),
    )


class Bibtex(PublicData):
    """7,395 references and 159 tags, from the Mulan collection."""

    folder, address = "bibtex", f"{_MULAN}/bibtex"
    files = (
        ("bibtex-train.arff", "8dcc9de6e0b2cebaec8c1f4fac78431adeeb73cfd3ab879b530a66d366e59174"),
        ("bibtex-test.arff", "9b03329cde64d3f994bdf7fbbac3f3b10fe185c311cb9ae725475f59c7f3f922"),
        ("bibtex.xml", "08fe20013c1e75dcf1888c185f5187c95e76495b8518ce289b4d3afce38d1232"),
    )


class Tmc2007(PublicData):
    """28,596 aviation safety reports and 22 problems, with 500 features, from the Mulan collection."""

    folder, address = "tmc2007", f"{_MULAN}/tmc2007"
    files = (
        ("tmc2007-500-train.arff", "edfe7b7615c6f80e54c92a214437610d1ae36560c5cc6c4253b51c434d258273"),
        ("tmc2007-500-test.arff", "b24f9c3f1eba77c9da0bbaff093ba41d331b7351be0167a8e1e3852c62e25e38"),
        ("tmc2007-500.xml", "cb6a67c8ae72fd9b47d89f77aa5b7f6cafb4ba9c20b1124c65a95a3f2caec38d"),
    )


class Delicious(PublicData):
    """16,105 web pages and 983 tags, from the Mulan collection."""

    folder, address = "delicious", f"{_MULAN}/delicious"
    files = (
        ("delicious-train.arff", "030186cdb542ebdd32052fcdbb1ebe30115b3a22518c1b4b198c45eb827aebe1"),
        ("delicious-test.arff", "2dfb01723a819914b0ca83361177ed413ce3f2169851d9f228d4692915d63944"),
        ("delicious.xml", "4e0c0f93c7d86a39b9fca4aaefaa00e9428f2c80277732dfbf03ca48e2c14da2"),
    )


class Corel5k(PublicData):
    """5,000 photographs and 374 keywords, from the Mulan collection. Checked by size, for want of checksums."""

    folder, address = "corel5k", f"{_MULAN_COREL}/corel5k"
    files = (("Corel5k-train-sparse.arff", ""), ("Corel5k-test-sparse.arff", ""))
    features, labels, rows = 499, 374, (4500, 500)

    def is_whole(self, name: str, content: bytes) -> bool:
        rows = self.rows[list(dict(self.files)).index(name)]
        starts = Counter(line.strip()[:10].lower() for line in content.splitlines())
        whole_rows = re.findall(rb"(?m)^\{[\d ,]*\}\s*?$", content)
        return (starts[b"@attribute"], len(whole_rows)) == (self.features + self.labels, rows)

    def provide(self) -> list[Table]:
        tables = (stack_tables(list(Arff().read_tables(source))) for source in self.sources())
        return [replace(table, label_spec=f"-{self.labels}") for table in tables]
